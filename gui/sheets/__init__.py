"""Sheets: dialogs drawn over the page, inside the window, so that Stop stays within reach."""
