"""Tomography: solving for the permittivity that explains a scan.

`antennas` learns the antennas from two scans. `maps` is the way in for imaging. It has `search`
raise the frequency in stages, and each stage is a `descent` that fits a `breast` or objects in
`air` to the `observations`, with the `solver` as the forward model.
"""
