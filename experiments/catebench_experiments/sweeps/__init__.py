"""From Hydra's config to finished cells."""
