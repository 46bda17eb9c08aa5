"""Whom should a programme treat?"""
