"""Architectures, their training, and the one batched way to call a model."""
