"""Metrics: the base class, and those that are built in. docs/metrics.md defines each."""
