"""Find explainers, ensembles and metrics by name. Nothing here needs torch."""
