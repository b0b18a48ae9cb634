import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import rotascan

PATIENT = ["--patient-id", "TEST-0001", "--side", "left", "--cup", "110", "--operator", "Op"]
FAST = ["--simulate", "--speed", "max"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


@pytest.fixture
def protocol(tiny, tmp_path):
    (path := tmp_path / "tiny.toml").write_text(tiny.to_toml())
    return ["--protocol", path]


@contextmanager
def running(*arguments, **options):
    command = [sys.executable, "-m", "rotascan", *map(str, arguments)]
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, **options}
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.02)


def stored(path):
    return rotascan.open_scan(path).acquired.sum() if path.exists() else 0


def test_scan_info_and_verify(cli, protocol, tmp_path):
    path = tmp_path / "new folder" / "scan.h5"
    name = ["--patient-name", "[bold]Zoë Fictional", "--birth-date", "1970-03-04"]
    result = cli("scan", *FAST, *protocol, *PATIENT, *name, "-o", path, "--json")
    assert result.returncode == 0, result.stderr
    assert "SIMULATED" in result.stderr
    assert not any(part in result.stdout + result.stderr for part in ("TEST-0001", "Zoë", "1970-"))
    info = json.loads(result.stdout)
    assert info == json.loads(cli("info", path, "--json").stdout)
    assert [info[k] for k in ("status", "acquired", "total", "simulated")] == [
        "complete",
        72,
        72,
        True,
    ]
    assert "[bold]Zoë Fictional" in cli("info", path, "--identity").stdout
    assert cli("verify", path).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scan", *PATIENT], "either --simulate or --rig"),
        (["scan", *FAST, *PATIENT[:2], *PATIENT[4:]], "needs the side"),
        (["scan", *FAST, *PATIENT[2:]], "needs the patient ID"),
        (["scan", *FAST, *PATIENT, "--birth-date", "3/4/70"], "YYYY-MM-DD"),
        (["scan", "--simulate", "--speed", "0"], "speed must be"),
        (["scan", *FAST, *PATIENT, "--patient-name", "Zoë", "Fictional"], "Put quotes around"),
        (["info", __file__], "not a scan file"),
    ],
)
def test_bad_input_gets_one_plain_line(cli, data_folder, arguments, message):
    result = cli(*arguments, "--json")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert message in line
    assert message in json.loads(result.stdout)["error"]
    assert not list(data_folder.rglob("*.h5"))


def test_a_flagged_scan_shows_in_the_exit_status_until_it_is_mended(cli, tmp_path):
    path = tmp_path / "scan.h5"
    unmended = Path(__file__).parents[1] / "data" / "unmended.toml"
    twitch = "--protocol", unmended, "--fault", "patient-twitch@67:2"
    result = cli("scan", *FAST, *twitch, "-o", path)
    assert result.returncode == 3
    assert "rotascan repeat" in result.stderr
    assert cli("repeat", path, *FAST).returncode == 0


def test_a_scan_says_what_it_mends_and_how_long_that_takes(cli):
    faults = "--fault", "breathing", "--fault", "patient-shift@87:2", "--seed", "1"
    result = cli("scan", *FAST, "--protocol", "quick", *faults)
    assert result.returncode == 0
    told = re.findall(r"passes 1, 2 will be measured again (.+)\. That takes about", result.stderr)
    assert told == ["at the end", "now"]


@posix
@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM", "SIGTSTP", "SIGKILL"])
def test_a_signal_leaves_a_file_that_resumes(cli, protocol, tmp_path, number):
    rig, path, number = tmp_path / "rig.toml", tmp_path / "scan.h5", getattr(signal, number)
    with rotascan.simulate(speed=12) as simulator:
        rig.write_text(simulator.rig.to_toml())
        with running("scan", "--rig", rig, *protocol, *PATIENT, "-o", path) as process:
            until(lambda: stored(path) >= 3, process)
            process.send_signal(number)
            message = process.communicate()[1]
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert "rotascan resume" in message
            assert "Traceback" not in message
            assert not simulator.rf_on
            assert rotascan.open_scan(path).status == "aborted"
    assert cli("verify", path).returncode == 1
    assert cli("resume", path, *FAST).returncode == 0
    assert rotascan.verify(path).ok


@posix
def test_at_a_terminal_ctrl_c_pauses_and_resume_confirms_the_patient(protocol, tmp_path):
    path, screen = tmp_path / "scan.h5", []
    keyboard, terminal = os.openpty()

    def see(text):
        while text not in b"".join(screen):
            screen.append(os.read(keyboard, 4096))
        screen.clear()

    streams = {"stdin": terminal, "stderr": terminal}
    slow = ["--simulate", "--speed", "8"]
    with running("scan", *slow, *protocol, *PATIENT, "-o", path, **streams) as process:
        see(b" left")
        process.send_signal(signal.SIGINT)
        see(b"Continue?")
        os.write(keyboard, b"\n")
        until(lambda: stored(path) >= 6, process)
        process.send_signal(signal.SIGINT)
        see(b"Continue?")
        time.sleep(0.3)  # as a person does. Python holds a signal that comes just before it reads
        process.send_signal(signal.SIGINT)
        see(b"Stopped on request")
        assert process.wait() == 130
    with running("resume", path, *FAST, **streams) as process:
        see(b"Is this TEST-0001, left breast?")
        os.write(keyboard, b"n\n")
        assert process.wait() == 1
    os.close(keyboard)
    os.close(terminal)


@posix
def test_a_simulator_in_another_process_serves_scans(cli, protocol, tmp_path):
    rig, real = tmp_path / "rig.toml", tmp_path / "real.toml"
    with running("simulate", "--rig-out", rig, "--speed", "max") as process:
        until(rig.exists, process)
        assert cli("scan", "--rig", rig, *protocol, *PATIENT).returncode == 0
        real.write_text(rotascan.load_rig(rig).replace(simulation=None).to_toml())
        assert "--allow-homing" in cli("scan", "--rig", real, *protocol, *PATIENT).stderr
        text = rig.read_text()
        process.terminate()
        assert process.wait() == 0
    assert not rig.exists()
    rig.write_text(text)
    gone = cli("scan", "--rig", rig, *protocol, *PATIENT)
    assert gone.returncode == 1
    assert "simulator" in gone.stderr


def test_simulate_does_not_overwrite_a_real_rig_file(cli, tmp_path):
    (rig := tmp_path / "rig.toml").write_text(rotascan.REFERENCE_RIG.to_toml())
    assert "already exists" in cli("simulate", "--rig-out", rig).stderr


def test_headless_use_never_imports_qt():
    script = (
        "import sys, rotascan, rotascan.cli.main\n"
        "with rotascan.simulate(speed='max') as s, rotascan.connect(s.rig) as scanner:\n"
        "    scanner.scan(rotascan.Exam(subject='phantom'), 'quick')\n"
        "print([m for m in sys.modules if m.startswith(('PyQt', 'pyqtgraph', 'matplotlib'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
