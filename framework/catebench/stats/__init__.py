"""Statistics on plain arrays. Weights are population weights, and clusters are numbered from 0."""
