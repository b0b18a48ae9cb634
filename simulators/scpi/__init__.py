"""A network analyzer that speaks SCPI, in the dialects of three makers."""
