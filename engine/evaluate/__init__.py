"""Metrics, validation and the leak audit. Nothing here prints."""
