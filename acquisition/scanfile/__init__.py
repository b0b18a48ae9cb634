"""The scan file. docs/scan-file.md is its specification."""
