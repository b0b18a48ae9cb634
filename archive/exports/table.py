"""Write CSV tables that spreadsheets open safely."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def write_table(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Write the rows as CSV, quoting any text that a spreadsheet would take for a formula."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    # The byte-order mark makes Excel read UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # A spreadsheet set to another separator starts a new cell after it, quoted or not.
    parts = value.replace("\t", " ").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return "\n".join(";".join(map(_as_text, part.split(";"))) for part in parts)


def _as_text(text: str) -> str:
    return f"'{text}" if text.lstrip().lstrip('"').lstrip().startswith(_FORMULA_SIGNS) else text
