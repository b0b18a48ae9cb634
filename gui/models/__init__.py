"""The console's state and the actions that change it. Nothing here has a widget."""
