"""The paths and dates that people give to commands, and disks that are full."""

import json
import os
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
from typer.testing import CliRunner

import rotascan
from benchmarks.imaging_phantoms import write_scan
from rotascan.cli.main import app
from rotascan.evaluation.phantoms import measure
from tests.stored_scans import ADA, SMALL, store


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    quick = rotascan.load_protocol("quick")
    protocol = quick.replace(sweep=quick.sweep.replace(points=11))
    return write_scan(
        tmp_path_factory.mktemp("scans") / "scan.h5",
        measure(rotascan.load_phantom("lesion"), protocol, seed=1),
        protocol,
        rotascan.Exam(patient=ADA, side="left", cup_mm=110, operator="Op"),
    )


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        ("scan --simulate --speed max --protocol {protocol} --record {folder}/wire/", ".h5"),
        ("export {scan} --format hdf5", ".h5"),
        ("export {scan} --format dicom", ".dcm"),
        ("archive table", ".csv"),
        ("image {scan} --method huygens", ".png"),
        ("import touchstone {folder} --protocol {protocol} --cup 110 --empty", ".h5"),
    ],
)
def test_an_output_that_ends_in_a_slash_is_a_folder(scan, tmp_path, command, suffix):
    folder = rotascan.export(store(), "touchstone", tmp_path / "s2p")
    (protocol := tmp_path / "small.toml").write_text(SMALL.to_toml())
    words = [word.format(scan=scan, folder=folder, protocol=protocol) for word in command.split()]
    run(*words, "-o", f"{tmp_path / 'new.1'}/")
    assert [path.suffix for path in (tmp_path / "new.1").iterdir()] == [suffix]


def test_a_search_takes_dates_as_a_birth_date_does():
    store(day="2024-05-13")
    store(day="2024-05-14")
    found = run("archive", "list", "--since", "14.05.2024", "--until", "20240514", "--json")
    assert [one["start_time"][:10] for one in json.loads(found.stdout)["scans"]] == ["2024-05-14"]
    assert "day or the month first" in run("archive", "list", "--since", "06/05/2024").stderr
    assert len(rotascan.search_scans(since=date(2024, 5, 13))) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name = " + "9" * 9000, "thousands of digits"),
        ("[sweep]\npoints = 0x" + "f" * 9000, "too large a number"),
        ("a." * 100_000 + "a = 1", "dotted key"),
        ("[" + "'a' . \"b\"." * 20_000 + "a]", "dotted key"),
        ("a" * 200_000 + " = 1", "unknown key"),
    ],
    ids=range(5),
)
def test_outsize_toml_gets_a_short_message(tmp_path, text, cause):
    (tmp_path / "big.toml").write_text(text)
    with pytest.raises(rotascan.InputError, match=cause) as refusal:
        rotascan.load_protocol(tmp_path / "big.toml")
    assert len(str(refusal.value)) < 500


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/zero")
def test_an_endless_file_is_refused(tmp_path):
    with pytest.raises(rotascan.InputError, match="longer than the limit"):
        rotascan.import_fresnel("/dev/zero", tmp_path / "scan.h5")


# In a process of its own, since the limit would also stop pytest's own writes.
FULL_DISK = """
import resource, sys, rotascan
sys.dont_write_bytecode = True  # the limit would leave it cut short
from rotascan.clinic import EXPORT_FORMATS, export_as
scan, out, source = sys.argv[1:]
image, exam = rotascan.image(scan, "huygens"), rotascan.Exam(subject="phantom")
writers = [lambda f=f: export_as(scan, f, f"{out}/{f}") for f in EXPORT_FORMATS]
writers.append(lambda: rotascan.save_image(image, out))
writers.append(lambda: rotascan.export_table([scan] * 3, out))
writers.append(lambda: rotascan.import_touchstone(source, out, f"{source}/protocol.toml", exam))
resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))
for write in writers:
    try:
        write()
    except rotascan.StorageError as error:
        print(error.problem)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_every_writer_names_a_full_disk_and_leaves_nothing(scan, tmp_path):
    source = rotascan.export(store(), "touchstone", tmp_path / "s2p")
    (out := tmp_path / "out").mkdir()
    command = [sys.executable, "-c", FULL_DISK, scan, out, source]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split(": ")[-1] for line in result.stdout.splitlines()] == ["File too large."] * 8
    assert not list(out.iterdir())


def test_a_font_installed_after_the_first_picture_is_used(tmp_path, monkeypatch):
    from matplotlib import get_data_path
    from matplotlib.font_manager import fontManager

    from rotascan.clinic import lettering

    font = shutil.copy(Path(get_data_path(), "fonts/ttf/STIXGeneral.ttf"), tmp_path)
    known = [one for one in fontManager.ttflist if one.name == "DejaVu Sans"]
    monkeypatch.setattr(fontManager, "ttflist", known)
    monkeypatch.setattr(lettering, "findSystemFonts", lambda: [font])
    caches = lettering._add_new_fonts, lettering._family_with, lettering._characters
    try:
        for cached in caches:
            cached.cache_clear()
        assert lettering._family_with("\N{HIRAGANA LETTER NO}") == "STIXGeneral"
    finally:
        for cached in caches:
            cached.cache_clear()
