"""The daily check: a short scan, compared with the rig's baseline. See docs/daily-check.md."""
