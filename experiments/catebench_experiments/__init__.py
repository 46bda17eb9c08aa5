"""The command line: Hydra plans the sweeps, and MLflow, files and a report hold the results."""
