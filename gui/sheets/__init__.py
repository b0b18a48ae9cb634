"""Questions and short forms, shown over a page."""
