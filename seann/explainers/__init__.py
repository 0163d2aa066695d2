"""Explainers and ensembles: the base classes, and those that are built in."""
