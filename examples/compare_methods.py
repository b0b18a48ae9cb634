"""Scan a phantom with and without a lesion, and draw both by every imaging method.

python examples/compare_methods.py [PICTURE.png]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import rotascan

LESION = {"x_mm": -25, "y_mm": 10, "radius_mm": 5}  # where the bundled phantom has it


def scan(phantom: str) -> rotascan.Scan:
    with (
        rotascan.simulate(phantom, speed="max", seed=1) as simulator,
        rotascan.connect(simulator.rig) as scanner,
    ):
        scanner.home()
        return scanner.scan(rotascan.Exam(subject="phantom", cup_mm=110), "quick")


scans = [scan("lesion"), scan("healthy")]
figure = Figure(figsize=(17, 8), dpi=70, layout="constrained")
for method, column in zip(rotascan.METHODS, figure.subplots(2, 4).T, strict=True):
    images = [rotascan.image(one, method) for one in scans]
    for image, axes in zip(images, column, strict=True):
        rotascan.draw_image(image, axes, rotascan.display_range(*images))
    score = images[0].score(**LESION)
    print(f"{method}: {score.error_mm:.1f} mm from the lesion, SCR {score.scr_db:.1f} dB")

with Path(sys.argv[1] if len(sys.argv) > 1 else "methods.png").open("xb") as file:
    figure.savefig(file, format="png")
