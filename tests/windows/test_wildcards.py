import json
import os

import numpy as np
import pytest

import rotascan
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import write_imported
from rotascan.cli.wildcards import expand


def test_text_and_file_names_are_taken_as_typed(cli, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.toml").write_text(tiny.to_toml())
    (tmp_path / "scan1.h5").write_text("another file")
    scan = "scan", "--simulate", "--speed", "max", "--protocol", "tiny.toml"
    result = cli(*scan, "--notes", "*", "--operator", "%OS%", "-o", "scan[1].h5")
    assert result.returncode == 0, result.stderr
    exam = rotascan.open_scan("scan[1].h5").exam
    assert (exam.notes, exam.operator) == ("*", "%OS%")
    assert json.loads(cli("info", "scan[1].h5", "--json").stdout)["status"] == "complete"


@pytest.mark.skipif(os.name != "nt", reason="elsewhere the shell expands wildcards")
def test_a_list_of_scans_takes_wildcards(cli, tiny, exam, tmp_path):
    (folder := tmp_path / "visit [1]").mkdir()
    for name in ("a.h5", "b.h5"):
        header = Header(exam=exam, protocol=tiny, source="measured")
        write_imported(folder / name, header, tiny.sweep.frequency_hz, np.ones(tiny.shape, complex))
    assert "added: 2" in cli("archive", "add", folder / "*.h5").stdout
    with pytest.raises(rotascan.InputError, match="No file matches"):
        expand([folder / "*.hdf"])
