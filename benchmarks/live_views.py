"""How soon the position check answers, and how soon the radar image follows the last sweep.

    python -m benchmarks.live_views [--protocol NAME] [PHANTOM ...]

The check is timed by the simulator's clock, from where homing and a scan leave the arms. The image
is timed in CPU seconds on one core, from opening the scan's file, as the live image's process does.
"""

import argparse
import os
import tempfile
import time

import numpy as np
from threadpoolctl import threadpool_limits

import rotascan
from rotascan.acquisition.live_image import image_of
from rotascan.imaging.growing import GrowingImage

EXAM = rotascan.Exam(subject="phantom", cup_mm=110)


def check_s(simulator, scanner, protocol):
    """The instruments' time, and the fit's CPU time, which the simulator's clock leaves out."""
    began, cpu = simulator.now, time.process_time()
    assert scanner.check_position(EXAM, protocol).placement
    return f"{simulator.now - began:.1f} s and {time.process_time() - cpu:.1f} s of CPU"


def timed(scan, count, make):
    began = time.process_time()
    return image_of(scan.path, tuple(range(count)), make), time.process_time() - began


def measure(phantom, protocol):
    with (
        rotascan.simulate(phantom, speed="max", seed=1, protocol=protocol) as simulator,
        rotascan.connect(simulator.rig) as scanner,
    ):
        simulator.inject("breathing")
        scanner.home()
        print(f"{phantom}\n  check after homing: {check_s(simulator, scanner, protocol)}")
        scan = scanner.scan(EXAM, protocol)
        print(f"  check after a scan: {check_s(simulator, scanner, protocol)}")
    growing, count = GrowingImage(), len(scan.tx_deg)
    with threadpool_limits(1):
        timed(scan, count - 1, growing.whole)
        quick, quick_s = timed(scan, count, growing.quick)
        whole, whole_s = timed(scan, count, growing.whole)
    apart_mm = abs(quick.intensity.peak_mm - whole.intensity.peak_mm)
    worst = np.nanmax(np.abs(quick.values - whole.values)) / np.nanmax(whole.values)
    print(f"  first image of every pass: {quick_s:.2f} s, whole reconstruction: {whole_s:.2f} s")
    print(f"  their peaks are {apart_mm:.1f} mm apart, and no pixel differs by over {worst:.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("phantoms", nargs="*", default=["lesion", "glandular-lesion"])
    parser.add_argument("--protocol", default="mammowave")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["ROTASCAN_HOME"]:
        for phantom in options.phantoms:
            measure(phantom, options.protocol)


if __name__ == "__main__":
    main()
