"""Draws docs/images/phantoms.png: python -m benchmarks.phantom_picture PICTURE.png"""

import sys

import numpy as np
from matplotlib.figure import Figure

import rotascan
from rotascan.simulators.anatomy import true_section

axis = np.linspace(-60, 60, 481)
figure = Figure(figsize=(10, 3.3), layout="constrained")
panels = figure.subplots(1, 3, sharey=True)
for name, panel in zip(("fatty-lesion", "glandular-lesion", "dense-lesion"), panels, strict=True):
    values = true_section(rotascan.load_phantom(name)).permittivity(axis + 1j * axis[:, None], 3e9)
    shown = panel.imshow(
        values.real, "magma", vmin=1, vmax=70, origin="lower", extent=(-60, 60) * 2
    )
    panel.set(title=name, xlabel="x, mm")
panels[0].set_ylabel("y, mm")
figure.colorbar(shown, ax=panels, label="Relative permittivity at 3 GHz")
figure.savefig(sys.argv[1], dpi=90)
