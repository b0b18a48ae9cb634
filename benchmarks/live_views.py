"""How soon the position check answers, and how soon the radar image follows the last sweep.

    python -m benchmarks.live_views [--protocol NAME] [PHANTOM ...]

The check is timed by the simulator's clock, from where homing and a scan leave the arms. The image
is timed in CPU seconds on one core, from opening the scan's file, as the live image's process does.
"""

import argparse
import os
import tempfile
import time
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import rotascan
from rotascan.acquisition import positioning
from rotascan.acquisition.events import EventStream, Positioning
from rotascan.acquisition.live_image import image_of
from rotascan.imaging.growing import GrowingImage

EXAM = rotascan.Exam(subject="phantom", cup_mm=110)


def check_s(simulator, scanner, protocol):
    """The time to a watching check's answer, and to its next after she shifts at once.

    The simulator's clock leaves out CPU time, so that is given too.
    """
    began, cpu, took_s = [simulator.now], time.process_time(), []

    def listen(stream, event):  # in the check's own thread, so that no simulated time passes
        if isinstance(event, Positioning) and event.placement and len(took_s) < 2:
            if event.turning:
                took_s.append(simulator.now - began[-1])
            else:
                simulator.inject("patient-shift:5")
                began.append(simulator.now)

    with patch.object(positioning, "LONGEST_S", 20), patch.object(EventStream, "emit", listen):
        scanner.start_position_check(EXAM, protocol, watch=True).wait()
    simulator.inject("patient-return")
    cpu_s = (time.process_time() - cpu) / 2
    return f"{took_s[0]:.1f} s, and {took_s[1]:.1f} s after a shift; {cpu_s:.1f} s of CPU each"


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
