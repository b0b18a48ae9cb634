"""What a site keeps around its scan files. docs/archive.md is the guide."""
