"""The keys of a config, their limits, and how they are read. Nothing here needs torch."""
