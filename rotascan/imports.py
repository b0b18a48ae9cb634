"""Bring data that was measured elsewhere into scan files."""

from pathlib import Path

from acquisition.exam import Exam
from acquisition.fresnel import read_fresnel
from acquisition.scanfile.header import Header
from acquisition.scanfile.reader import Scan, open_scan
from acquisition.scanfile.writer import write_imported


def import_fresnel(source: str | Path, path: str | Path) -> Scan:
    """Import a file of either Institut Fresnel set. The no-target field becomes the reference."""
    data = read_fresnel(Path(source))
    header = Header(exam=Exam(subject="phantom"), protocol=data.protocol, source="imported")
    write_imported(Path(path), header, data.frequency_hz, data.total, data.no_target)
    return open_scan(path)
