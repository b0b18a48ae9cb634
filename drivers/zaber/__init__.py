"""Turntables made of Zaber stages, over the Zaber ASCII protocol."""
