"""Scans of a pendant breast in three dimensions, solved by openEMS (`apt install openems`).

    python -m benchmarks.pendant_breast FOLDER     writes empty.h5, rod.h5, healthy.h5, lesion.h5
    python -m benchmarks.pendant_breast FOLDER --flat

The second form checks the set-up. It makes the measured plane endless along z, and compares
openEMS with the simulator's own solver.

The TX is a short dipole along z, and the RX reads the field along z. The eight TX positions are
images of one another in the symmetries of a square grid. So the TX stays put while the breast is
turned and mirrored, and one run serves all eight for the empty chamber and for the rod. The
breast is its own mirror image in the line at 135 degrees, so four runs serve for it.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
from scipy.interpolate import RectBivariateSpline

import rotascan
from rotascan.acquisition.quality.checker import Checker
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import write_imported
from rotascan.simulators.anatomy.tissues import FAT, GLAND, SKIN, TUMOUR, Debye

CUP_MM, SKIN_MM, ROD_MM = 95, 2.0, 80
NIPPLE_MM, WIDEST_MM, CHEST_MM = -45, 15, 40  # heights above the antennas' plane
LESION_MM, LESION_RADIUS_MM = -17 + 17j, 7.0  # a sphere, centred in that plane
CELL_MM, CELL_HEIGHT_MM, AIR_CELL_MM, ABSORBING_CELLS = 1.5186, 2.0, 6.0, 6  # a line meets the TX
DURATION_S, NOISE_DB = 6.5e-9, -60
HALF_DOUBLET_DEG, MIRROR = 4.5, np.radians(135)
POLE_HZ = 25e9  # far above the band, so that the pole acts as a Debye relaxation

MAMMOWAVE = rotascan.load_protocol("mammowave")
PROTOCOL = MAMMOWAVE.replace(
    name="pendant",
    description="Four doublets, solved in three dimensions by openEMS",
    sweep=MAMMOWAVE.sweep.replace(stop_hz=4e9, points=81),
    tx=MAMMOWAVE.tx.replace(
        angles_deg=[c + side * HALF_DOUBLET_DEG for c in range(0, 360, 90) for side in (-1, 1)]
    ),
)
TX_MM = PROTOCOL.tx.radius_mm * np.exp(1j * np.radians(HALF_DOUBLET_DEG))


def to_grid(xy_mm, tx):
    """Return where places of the patient frame lie on the grid, for TX position number `tx`."""
    turned = xy_mm * (-1j) ** (tx // 2)
    return turned if tx % 2 else np.conj(turned)


def outline(z_mm, inset_mm):
    """Return the polygon at a height: an uneven oval, which narrows to the nipple."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    radius_mm = (
        46 + 0.9 * np.cos(2 * (angles - MIRROR)) + 0.5 * np.cos(3 * (angles - MIRROR)) - inset_mm
    )
    below = max(WIDEST_MM - z_mm, 0) / (WIDEST_MM - NIPPLE_MM - inset_mm)
    return radius_mm * np.sqrt(max(1 - below**2, 0)) * np.exp(1j * angles)


def lobules():
    """Return the glands as spheres (x + jy, z, radius), in a cone from the nipple to the chest."""
    random = np.random.default_rng(3)
    z_mm = random.uniform(NIPPLE_MM + 14, CHEST_MM - 10, 30)
    reach_mm = 30 * np.sqrt((z_mm - NIPPLE_MM) / (CHEST_MM - NIPPLE_MM) * random.random(30))
    xy_mm = reach_mm * np.exp(2j * np.pi * random.random(30)) + (4 - 3j)
    half = list(zip(xy_mm, z_mm, random.uniform(3, 7, 30), strict=True))
    return half + [(np.conj(at) * np.exp(2j * MIRROR), z, radius) for at, z, radius in half]


def add(parent, tag, **attributes):
    return ElementTree.SubElement(parent, tag, {k: str(v) for k, v in attributes.items()})


def add_shape(shapes, tag, points, **attributes):
    shape = add(shapes, tag, **attributes)
    for name, (xy_mm, z_mm) in points.items():
        add(shape, name, X=xy_mm.real, Y=xy_mm.imag, Z=z_mm)


def add_tissue(properties, name, tissue):
    """Add a tissue as a damped Lorentz pole, fitted over the band. openEMS's Debye one diverges."""
    hz = PROTOCOL.sweep.frequency_hz
    pole = 1 / (1 - (hz / POLE_HZ) ** 2 + 2j * np.pi * hz * tissue.relaxation_s)
    terms = np.array([np.ones_like(pole), Debye(0, 1).permittivity(hz), pole])
    epsilon, kappa, step = np.linalg.lstsq(
        terms.view(float).T, tissue.permittivity(hz).view(float)
    )[0]
    material = add(properties, "LorentzMaterial", Name=name)
    add(
        material,
        "Property",
        Epsilon=epsilon,
        Kappa=kappa,
        EpsilonPlasmaFrequency_1=POLE_HZ * np.sqrt(step / epsilon),
        EpsilonLorPoleFrequency_1=POLE_HZ,
        EpsilonRelaxTime_1=1 / ((2 * np.pi * POLE_HZ) ** 2 * tissue.relaxation_s),
    )
    return add(material, "Primitives")


def add_breast(properties, tx, lesion, flat):
    """Add the tissues. Where shapes overlap, the one of higher priority counts."""
    skin, fat, gland, tumour = (
        add_tissue(properties, f"tissue{n}", one)
        for n, one in enumerate((SKIN, FAT, GLAND, TUMOUR))
    )
    heights = np.arange(NIPPLE_MM, CHEST_MM, CELL_HEIGHT_MM)
    slabs = [(0, 100)] if flat else [(z + CELL_HEIGHT_MM / 2, CELL_HEIGHT_MM) for z in heights]
    for priority, (shapes, inset_mm) in enumerate([(skin, 0), (fat, SKIN_MM)], 1):
        for z_mm, thick_mm in slabs:
            if (corners := to_grid(outline(z_mm, inset_mm), tx)).any():
                extent = {"Elevation": z_mm - thick_mm / 2, "Length": thick_mm, "NormDir": 2}
                slab = add(shapes, "LinPoly", Priority=priority, **extent)
                for corner in corners:
                    add(slab, "Vertex", X1=corner.real, X2=corner.imag)
    spheres = [(gland, 3, *one) for one in lobules()]
    spheres += [(tumour, 4, LESION_MM, 0, LESION_RADIUS_MM)] * lesion
    for shapes, priority, xy_mm, z_mm, radius_mm in spheres:
        at = to_grid(xy_mm, tx)
        if not flat:
            add_shape(shapes, "Sphere", {"Center": (at, z_mm)}, Priority=priority, Radius=radius_mm)
        elif radius_mm > abs(z_mm):
            ends, cut_mm = {"P1": (at, -50), "P2": (at, 50)}, np.sqrt(radius_mm**2 - z_mm**2)
            add_shape(shapes, "Cylinder", ends, Priority=priority, Radius=cut_mm)
    if not flat:  # the chest wall, whose muscle is much like gland
        ends = {"P1": (0j, CHEST_MM), "P2": (0j, CHEST_MM + 12)}
        add_shape(gland, "Cylinder", ends, Priority=5, Radius=65)


def mesh_lines(fine_mm, cell_mm, low_mm, high_mm):
    """Return lines that are `cell_mm` apart within `fine_mm`, and widen from there to the ends."""

    def outward(end_mm):
        lines, step = list(np.arange(cell_mm / 2, fine_mm + cell_mm, cell_mm)), cell_mm
        while lines[-1] < end_mm + ABSORBING_CELLS * AIR_CELL_MM:
            step = min(1.25 * step, AIR_CELL_MM)
            lines.append(lines[-1] + step)
        return np.array(lines)

    return np.concatenate([-outward(-low_mm)[::-1], outward(high_mm)])


def model(scene, tx, flat):
    """Return openEMS's input for "empty", "rod", "healthy" or "lesion"."""
    root = ElementTree.Element("openEMS")
    step_s = 1e-3 / 299_792_458 / np.sqrt(2 / CELL_MM**2 + 1 / CELL_HEIGHT_MM**2)
    steps = round(DURATION_S / step_s)
    fdtd = add(root, "FDTD", NumberOfTimesteps=steps, endCriteria=0, f_max=4.5e9)
    add(fdtd, "Excitation", Type=0, f0=2.5e9, fc=2e9)
    walls = {a + end: f"PML_{ABSORBING_CELLS}" for a in "xyz" for end in ("min", "max")}
    add(fdtd, "BoundaryCond", **walls | ({"zmin": "PEC", "zmax": "PEC"} if flat else {}))

    structure = add(root, "ContinuousStructure", CoordSystem=0)
    x, y = mesh_lines(48, CELL_MM, -85, TX_MM.real + 15), mesh_lines(48, CELL_MM, -85, 85)
    z = np.array([-3, -1, 1, 3]) if flat else mesh_lines(40, CELL_HEIGHT_MM, -62, 62)
    x += (TX_MM.real - x[abs(x - TX_MM.real).argmin()]) * np.clip((x - 100) / 150, 0, 1)
    grid = add(structure, "RectilinearGrid", DeltaUnit=1e-3, CoordSystem=0)
    for name, lines in zip(("XLines", "YLines", "ZLines"), (x, y, z), strict=True):
        add(grid, name).text = ",".join(map(str, lines))

    properties = add(structure, "Properties")
    source = add(properties, "Excitation", Name="tx", Type=0, Excite="0,0,1")
    at, half_mm = complex(TX_MM.real, y[abs(y - TX_MM.imag).argmin()]), 3 if flat else 1
    add_shape(
        add(source, "Primitives"), "Box", {"P1": (at, -half_mm), "P2": (at, half_mm)}, Priority=0
    )
    dump = add(properties, "DumpBox", Name="plane", DumpType=10, DumpMode=0, FileType=1)
    add(dump, "FD_Samples").text = ",".join(map(str, PROTOCOL.sweep.frequency_hz))
    corners = {"P1": (-85 - 85j, -1), "P2": (85 + 85j, -1)}
    add_shape(add(dump, "Primitives"), "Box", corners, Priority=0)
    if scene == "rod":
        metal = add(add(properties, "Metal", Name="rod"), "Primitives")
        ends = {"P1": (0j, z[0]), "P2": (0j, z[-1])}
        add_shape(metal, "Cylinder", ends, Priority=1, Radius=ROD_MM / 2)
    elif scene != "empty":
        add_breast(properties, tx, scene == "lesion", flat)
    return ElementTree.ElementTree(root)


def run(scene, tx, flat, folder):
    """Return the field in the antennas' plane, as (x, y, field). A finished run is not repeated."""
    kept = folder / "runs" / f"{scene}-{tx}{'-flat' * flat}.npz"
    if not kept.exists():
        with tempfile.TemporaryDirectory() as work:
            model(scene, tx, flat).write(Path(work) / "model.xml")
            command = ["openEMS", "model.xml", "--engine=sse-compressed"]
            log = subprocess.run(command, cwd=work, check=True, capture_output=True, text=True)
            print(kept.stem, *log.stdout.splitlines()[-2:], flush=True)
            with h5py.File(Path(work) / "plane.h5") as file:
                x, y, data = 1e3 * file["Mesh/x"][:], 1e3 * file["Mesh/y"][:], file["FieldData/FD"]
                field = [
                    (data[f"f{n}_real"][2, 0] + 1j * data[f"f{n}_imag"][2, 0]).T
                    for n in range(PROTOCOL.sweep.points)
                ]
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.savez(kept, x=x, y=y, field=field)
    with np.load(kept) as stored:
        return stored["x"], stored["y"], stored["field"]


def one_pass(scene, tx, folder, flat=False):
    """Return the (rx, frequency) field on the RX ring."""
    x, y, field = run(scene, 1 if scene in ("empty", "rod") else min(tx, 7 - tx), flat, folder)
    ring = to_grid(PROTOCOL.rx.radius_mm * np.exp(1j * np.radians(PROTOCOL.rx_deg[tx])), tx)

    def on_ring(values):
        return RectBivariateSpline(x, y, values, kx=5, ky=5).ev(ring.real, ring.imag)

    return np.array([on_ring(plane.real) + 1j * on_ring(plane.imag) for plane in field]).T


def findings(s21, expect_tissue):
    """Return what the quality checks on each sweep and each pass make of a scan."""
    checker = Checker(PROTOCOL, cup_mm=CUP_MM, expect_tissue=expect_tissue, replayed=False)
    found = []
    for tx, sweeps in enumerate(s21):
        checker.restart()
        found += filter(None, (checker.check_sweep(tx, rx, one) for rx, one in enumerate(sweeps)))
        found += checker.check_pass(tx, dict(enumerate(s21[: tx + 1])).get)
    return [finding.kind for finding in found]


def write_scans(folder):
    random, hz = np.random.default_rng(0), PROTOCOL.sweep.frequency_hz
    # The pulse's spectrum is replaced by a level gain, and a cable is added.
    level = np.sqrt(np.mean(abs(one_pass("empty", 1, folder)) ** 2, axis=0))
    gain = 0.02 / level * np.exp(-2j * np.pi * hz * 10e-9)
    for scene in ("empty", "rod", "lesion", "healthy"):
        s21 = gain * [one_pass(scene, tx, folder) for tx in range(PROTOCOL.shape[0])]
        noise = random.normal(size=(*s21.shape, 2)).view(complex)[..., 0] / np.sqrt(2)
        s21 += noise * 10 ** (NOISE_DB / 20) * np.sqrt(np.mean(abs(s21) ** 2, axis=(0, 1)))
        subject = "empty" if scene == "empty" else "phantom"
        exam = rotascan.Exam(subject=subject, cup_mm=None if scene == "rod" else CUP_MM)
        if not (path := folder / f"{scene}.h5").exists():
            write_imported(path, Header(exam=exam, protocol=PROTOCOL, source="simulated"), hz, s21)
        print(f"{path}: findings {findings(s21, scene != 'empty')}", flush=True)
    truth = {"x_mm": LESION_MM.real, "y_mm": LESION_MM.imag, "radius_mm": LESION_RADIUS_MM}
    (folder / "truth.json").write_text(json.dumps(truth))


def plane_as_map(pixel_mm=0.25):
    """Return the lesion breast's section in the antennas' plane, for the simulator's solver."""
    from matplotlib.path import Path as Polygon

    from rotascan.protocols.phantom import IDEAL_ANTENNAS, TissueMap

    axis = np.arange(-48, 48.01, pixel_mm)
    places, labels = axis - 1j * axis[:, None], np.zeros((len(axis), len(axis)), int)
    for label, inset_mm in ((3, 0), (1, SKIN_MM)):
        polygon = Polygon(outline(0, inset_mm).view(float).reshape(-1, 2))
        labels.flat[polygon.contains_points(places.view(float).reshape(-1, 2))] = label
    for xy_mm, z_mm, radius_mm in lobules():
        labels[np.hypot(abs(places - xy_mm), z_mm) < radius_mm] = 2
    labels[abs(places - LESION_MM) < LESION_RADIUS_MM] = 4
    return TissueMap(pixel_mm=pixel_mm, labels=labels, antennas=IDEAL_ANTENNAS)


def compare(folder, flat):
    """Print how far one pass is from the 2-D solver's, after the best gain at each frequency."""
    from rotascan.simulators.field import make_field

    tx, chosen = 2, [0, 13, 27, 53, 80]
    hz = PROTOCOL.sweep.frequency_hz[chosen]
    field = make_field(plane_as_map(), hz)
    tx_mm = PROTOCOL.tx.radius_mm * np.exp(1j * np.radians(PROTOCOL.tx_deg[tx]))
    ring = PROTOCOL.rx.radius_mm * np.exp(1j * np.radians(PROTOCOL.rx_deg[tx]))
    ours = np.array([field.at(tx_mm, rx_mm) for rx_mm in ring])
    theirs = one_pass("lesion", tx, folder, flat)[:, chosen]
    ours *= (ours.conj() * theirs).sum(axis=0) / (abs(ours) ** 2).sum(axis=0)
    misfit = np.linalg.norm(theirs - ours, axis=0) / np.linalg.norm(theirs, axis=0)
    for one, ratio in zip(hz, misfit, strict=True):
        print(f"{one / 1e9:.1f} GHz: {20 * np.log10(ratio):.0f} dB from the 2-D solver")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--flat", action="store_true", help="only check the set-up, in 2-D")
    options = parser.parse_args()
    if not options.flat:
        write_scans(options.folder)
    compare(options.folder, options.flat)


if __name__ == "__main__":
    main()
