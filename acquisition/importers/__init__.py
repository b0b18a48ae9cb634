"""Readers for data that was measured elsewhere."""
