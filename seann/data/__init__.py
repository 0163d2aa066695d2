"""Readers for images and tables, and their splits. Nothing here imports torch."""
