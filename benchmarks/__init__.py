"""Timings beside baselines: `make benchmark`."""
