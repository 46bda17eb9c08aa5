"""A study, its sample, and the checks that they pass."""
