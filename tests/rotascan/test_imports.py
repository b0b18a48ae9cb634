import subprocess
import sys

LOADED = """
def loaded():
    slow = {"scipy", "matplotlib", "skrf", "sklearn", "pydicom"}
    return {name for name in sys.modules if name.partition(".")[0] in slow}
"""


def run(script):
    return subprocess.check_output(
        [sys.executable, "-c", "import sys" + LOADED + script], text=True
    )


def test_importing_and_asking_for_help_load_no_slow_library():
    output = run("""
import rotascan
from rotascan.cli.main import app
app(["--help"], standalone_mode=False)
print(sorted(loaded()))
""")
    assert "Usage:" in output
    assert output.splitlines()[-1] == "[]"


def test_the_quality_checks_load_nothing_once_a_scan_is_under_way():
    output = run("""
import numpy as np
import rotascan
from rotascan.acquisition.quality.checker import Checker
protocol = rotascan.load_protocol("quick")
checker = Checker(protocol, cup_mm=110, expect_tissue=True, replayed=False)
before = loaded()
ring = np.exp(-0.1j * np.outer(np.arange(4), np.arange(protocol.sweep.points)) / 4)
findings = checker.check_revisit([(0, rx) for rx in range(4)], ring, ring / 2)
print(len(findings), sorted(loaded() - before))
""")
    assert output.strip() == "1 []"
