"""Export a scan as a new scan file, which every rotascan command can read."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from rotascan.acquisition.scanfile import layout
from rotascan.acquisition.scanfile.layout import EXTRA, FINDINGS, LOG, REPORTS, TURNING, Table
from rotascan.acquisition.scanfile.reader import read_table
from rotascan.archive.exports.deidentify import ExportedScan, finding_text

_COPIED = (
    layout.ACQUIRED,
    layout.CHECKED,
    layout.LATENCY,
    "entry/acquisition/tx_position",
    "entry/acquisition/rx_position",
    "entry/acquisition/checksum",
)
_TIME = "entry/acquisition/time"
_BLOCK = 64


def write_hdf5(exported: ExportedScan, path: Path) -> None:
    """Lay out a new scan file, and copy into it only the datasets that are named here."""
    scan = exported.scan
    with h5py.File(scan.path, locking=False) as old, h5py.File(path, "w") as new:
        layout.lay_out(new, exported.header, scan.frequency_hz, scan.reference)
        for tx in range(len(scan.tx_deg)):
            new[layout.S21][tx] = scan.read_pass(tx)
        for name in _COPIED:
            if name in new:
                new[name][...] = old[name][()]
        new[_TIME][...] = old[_TIME][()] + exported.shift.total_seconds()
        new[layout.STATUS][()] = scan.status.encode()
        new[layout.VERDICT][()] = scan.verdict.encode()
        if scan.end_time:
            new[layout.END_TIME][()] = exported.when(scan.end_time).isoformat().encode()
        if exported.warnings:
            new["entry/experiment_description"] = "; ".join(exported.warnings)
        for table in (LOG, FINDINGS, EXTRA, TURNING, REPORTS):
            if table.path in new:
                _copy_table(exported, old, new, table)


def _copy_table(exported: ExportedScan, old: h5py.File, new: h5py.File, table: Table) -> None:
    rows = read_table(old, table)
    count = len(next(iter(rows.values())))
    if "time" in rows:
        rows["time"] += exported.shift.total_seconds()
    if exported.header.deidentified:
        _withhold(old, table, rows)
    group = new[table.path]
    if count > len(group[next(iter(rows))]):
        layout.resize(new, table, count, len(exported.scan.frequency_hz))
    for name, values in rows.items():
        group[name][:count] = values
    if "s21" in table.columns:
        for start in range(0, count, _BLOCK):
            block = slice(start, min(start + _BLOCK, count))
            group["s21"][block] = old[table.path]["s21"][block]
    group["count"][()] = count


def _withhold(old: h5py.File, table: Table, rows: dict[str, NDArray[Any]]) -> None:
    """Remove the free text and the computer's clock readings from a table's rows."""
    if "message" in rows:  # it may quote a path or an instrument
        texts = [finding_text(kind.decode()) if table is FINDINGS else "" for kind in rows["kind"]]
        rows["message"] = np.array(texts, rows["message"].dtype)
    # The computer's clock counts from its start, which would put a day's patients in order.
    for name in rows.keys() & {"triggered_at", "finished_at", "at"}:
        reported = read_table(old, REPORTS)["at"]
        rows[name] -= reported[0] if len(reported) else np.nan
