"""What a feature is, and what removing one means."""
