"""Estimands and their scores; estimates, tests and bands."""
