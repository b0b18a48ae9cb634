"""Turntables run by GRBL 1.1, grblHAL or FluidNC, with one "millimetre" to the degree."""
