"""What to measure and on what: the models behind the files that people write."""
