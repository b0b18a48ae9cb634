"""Vector network analyzers that speak SCPI: Copper Mountain, Keysight, and Rohde & Schwarz."""
