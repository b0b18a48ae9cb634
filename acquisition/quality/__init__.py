"""Checks on the data, made while the patient is still on the table."""
