"""Nuisances, fits, repeated splits and the bootstrap."""
