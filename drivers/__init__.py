"""The analyzer and turntable interfaces, and a driver for each instrument family."""
