"""Time on the table, stepped and continuous, and what continuous motion costs in accuracy.

python -m benchmarks.scan_time [CHART.png]

Three full scans run side by side at real time, each against `rotascan simulate` in a process of
its own, so this takes nine minutes.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
from matplotlib.figure import Figure

import rotascan

ROTASCAN = [sys.executable, "-m", "rotascan"]
PATIENT = ["--patient-id", "BENCH-1", "--side", "left", "--cup", "110", "--operator", "Bench"]
POOR_TIMING = ["--trigger-latency-ms", "3", "--trigger-jitter-ms", "1", "--report-latency-ms", "5"]
RUNS = {
    "stepped": ("stepped", []),
    "continuous": ("continuous", []),
    "continuous, jitter and latency": ("continuous", POOR_TIMING),
    "stepped, simulated clock": ("stepped", ["--speed", "max"]),
    "continuous, simulated clock": ("continuous", ["--speed", "max"]),
}


def run(folder: Path, name: str) -> rotascan.Scan:
    motion, options = RUNS[name]
    rig, path = folder / f"{name}.toml", folder / f"{name}.h5"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*ROTASCAN, "simulate", "--rig-out", rig, *options], **quiet) as served:
        try:
            while not rig.exists() and served.poll() is None:
                time.sleep(0.1)
            scan = [*ROTASCAN, "scan", "--rig", rig, "--motion", motion, *PATIENT, "-o", path]
            subprocess.run(scan, check=True, **quiet)
        finally:
            served.terminate()
    return rotascan.open_scan(path)


def where_the_time_goes(scan: rotascan.Scan) -> dict[str, float]:
    """Sweep times come from the file. What physics needs is worked out; the rest is overhead."""
    plan, axis = rotascan.plan(motion=scan.header.motion), rotascan.REFERENCE_RIG.rx
    with h5py.File(scan.path) as file:
        checks = file["entry/extra_sweeps/time"][()]
        where = "continuous/sweeps" if plan.motion == "continuous" else "acquisition"
        sweeps = file["entry"][where]["time"][()]
    checks, sweeps = checks[~np.isnan(checks)], sweeps[~np.isnan(sweeps)]
    total_s = checks.max() + plan.sweep_s - min(checks.min(), sweeps.min())
    stepped = plan.motion == "stepped"
    parts = {
        "Sweeps": len(sweeps) * plan.sweep_s,
        "Steps": 790 * axis.move_s(4.5) * stepped,
        "Settling": 800 * plan.rig.turntable.settle_s * stepped,
        "Rewinds": 9 * axis.move_s(355.5),
        "Check sweeps": total_s - (np.ptp(sweeps) + plan.sweep_s),
    }
    return parts | {"Run-ups, commands": total_s - sum(parts.values())}


def difference_db(a: rotascan.Scan, b: rotascan.Scan) -> float:
    return 20 * np.log10(np.linalg.norm(a.s21 - b.s21) / np.linalg.norm(b.s21))


def draw(times: dict[str, dict[str, float]], path: str) -> None:
    figure = Figure(figsize=(8, 2.6), layout="constrained")
    axes, left = figure.subplots(), np.zeros(len(times))
    colours = ["#0072b2", "#56b4e9", "#999999", "#e69f00", "#009e73", "#cc79a7"]
    for part, colour in zip(times["stepped"], colours, strict=True):
        seconds = np.array([parts[part] for parts in times.values()])
        bars = axes.barh(list(times), seconds, 0.6, left, color=colour, label=part)
        labels = [f"{s:.0f}" if s > 9 else "" for s in seconds]
        axes.bar_label(bars, labels, label_type="center", color="white", fontsize=8, weight="bold")
        left += seconds
    axes.bar_label(bars, [f"{s:.0f} s" for s in left], padding=4)
    axes.set(xlabel="Seconds from first sweep to last", xlim=(0, 1.1 * left.max()))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=6, frameon=False, fontsize=9, handlelength=1)
    figure.savefig(path, dpi=110)


def main(chart: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["ROTASCAN_HOME"] = name
        names, folder = list(RUNS), Path(name)
        scans = {name: run(folder, name) for name in names[3:]}
        with ThreadPoolExecutor(3) as pool:
            scans |= zip(names, pool.map(run, [folder] * 3, names[:3]), strict=False)
        times = {name: where_the_time_goes(scans[name]) for name in names[:3]}
        for name in names:
            scan, image = scans[name], rotascan.image(scans[name])
            print(f"{name}: {scan.verdict}", *(entry.message for entry in scan.log))
            if name in times:
                planned_s = rotascan.plan(motion=scan.header.motion).duration_s
                print(f"  {sum(times[name].values()):.1f} s, planned {planned_s:.1f} s")
                print("  " + ", ".join(f"{part} {s:.1f}" for part, s in times[name].items()))
            if scan.header.motion == "continuous":
                stepped = scans["stepped" if name in times else "stepped, simulated clock"]
                print(f"  {difference_db(scan, stepped):.1f} dB from the stepped scan")
            print(f"  peak ({image.peak_x_mm}, {image.peak_y_mm}) mm, {image.score(-25, 10, 5)}")
    if chart:
        draw({name: times[name] for name in names[:2]}, chart)


if __name__ == "__main__":
    main(*sys.argv[1:])
