"""Draw a simulated scan's true section beside its radar image and its permittivity map.

python examples/section_radar_and_map.py SCAN.h5 PICTURE.png

`make demo` ends with this. Only the first panel looks at the phantom; the images get the scan.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

import rotascan
from rotascan.imaging import COLOUR_MAP
from rotascan.simulators.anatomy import true_section

scan, picture = rotascan.open_scan(sys.argv[1]), Path(sys.argv[2])
print("Solving for the permittivity.", flush=True)
radar, mapped = rotascan.image(scan, "focused"), rotascan.image(scan, "tomography")
section = true_section(scan.header.rig.simulation.phantom)

figure = Figure(figsize=(13.5, 5), dpi=100, layout="compressed")
truth, *images = figure.subplots(1, 3)
for axes, image, title in zip(images, (radar, mapped), ("Radar image", "Map"), strict=True):
    rotascan.draw_image(image, axes)
    axes.set_title(f"{title} ({image.method})")

hz, edge_mm = mapped.maps.frequency_hz, mapped.radius_mm
axis_mm = np.linspace(-edge_mm, edge_mm, 440)
xy_mm = axis_mm + 1j * axis_mm[:, None]
values = np.where(abs(xy_mm) <= edge_mm, section.permittivity(xy_mm, hz).real, np.nan)
low, high = rotascan.display_range(mapped)
shown = truth.pcolormesh(axis_mm, axis_mm, values, cmap=COLOUR_MAP, vmin=low, vmax=high)
bar = truth.inset_axes((1.03, 0, 0.04, 1))
figure.colorbar(shown, cax=bar, label=f"Relative permittivity at {hz / 1e9:g} GHz")
truth.set(xlim=images[1].get_xlim(), ylim=images[1].get_ylim(), aspect="equal")
truth.set(title="True section (simulated, 2-D)", xlabel="x (mm)", ylabel="y (mm)")

print(f"Radar image: {radar.caption}.\nMap: {mapped.caption}.")
if (lesion := section.lesion_mm) is not None:
    ring = Circle((lesion.real, lesion.imag), section.lesion_radius_mm + 3, fill=False, ec="w")
    truth.add_patch(ring)
    truth.set_xlabel("x (mm)\nThe ring marks the lesion")
    error_mm = abs(complex(mapped.peak_x_mm, mapped.peak_y_mm) - lesion)
    print(f"The map's peak is {error_mm:.1f} mm from the lesion's centre.")
figure.savefig(picture, bbox_inches="tight")
print(f"Picture: {picture}")
