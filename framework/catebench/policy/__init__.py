"""Exact policy trees."""
