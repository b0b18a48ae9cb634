"""Exports for research. docs/exports.md says what each holds."""
