"""Sheets, their numbers, dates and classes, and splits: what the readers of all modalities share."""
