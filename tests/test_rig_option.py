import subprocess
import sys
from pathlib import Path

import rotascan


def test_a_rig_gets_the_hardware_tests_alone_and_nothing_moves_unasked(tmp_path):
    path = tmp_path / "rig.toml"
    with rotascan.simulate(speed="max") as simulator:
        path.write_text(simulator.rig.to_toml())
        run = subprocess.run(
            [sys.executable, "-m", "pytest", f"--rig={path}", "-v", "-p", "no:cacheprovider"],
            cwd=Path(__file__).parent.parent,
            capture_output=True,
            text=True,
        )
        assert [len(set(simulator.extent_deg(axis))) for axis in ("tx", "rx")] == [1, 1]
    assert run.returncode == 0, run.stdout
    passed = {line.partition("::")[0] for line in run.stdout.splitlines() if " PASSED" in line}
    assert {Path(name).parent for name in passed} == {Path("tests/hardware")}
    assert "add --allow-motion" in run.stdout
