"""Checks a rig step by step, and gives the fix for each failure. See docs/bring-up.md."""
