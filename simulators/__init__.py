"""Simulated instruments that speak the real wire protocols, coupled to a physical phantom.

Start at `bench`, which puts the parts together. `scpi` is the analyzer, `grbl` and `zaber` are the
motion controllers, and `world` works out S21 from where their shafts are, using `field`. None of
these does I/O or reads a clock: each takes bytes and the time, and says when it next has something
to do. `apparatus` advances them together, and `serving` gives them ports and decides when time
passes. A driver shares that time through `clock`.
"""
