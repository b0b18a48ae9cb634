"""What the console knows and may do next. Nothing here needs a screen."""
