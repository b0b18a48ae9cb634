"""Results go to standard output; progress, questions and failures go to standard error."""

import json
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import typer
from rich.cells import cell_len, set_cell_size
from rich.console import Console

FLAGGED = 3
"""The exit status of a scan that ran, but whose quality checks found something."""

# Without markup, users' text stays text.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    """Print a message on standard error."""
    stderr.print(message)


printed_json = threading.Event()


def print_json(result: Mapping[str, Any]) -> None:
    """Print the command's one JSON object on standard output."""
    printed_json.set()
    typer.echo(json.dumps(result, indent=2, allow_nan=False))


def print_fields(fields: Mapping[str, object]) -> None:
    """Print aligned names and values, leaving out what is None or empty."""
    shown = {name: value for name, value in fields.items() if value not in (None, "")}
    width = max(map(len, shown))
    for name, value in shown.items():
        typer.echo(f"{name:<{width}}  {value}")


def print_table(rows: Sequence[Mapping[str, str | None]], if_none: str = "") -> None:
    """Print rows as a table without its empty columns, or say `if_none` if there is no row."""
    if not rows:
        say(if_none)
        return
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [names, *([row[name] or "" for name in names] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    typer.echo("\n".join("  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines))


def has_terminal() -> bool:
    """Return whether there is a person to ask."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str, default: bool = False) -> bool:
    """Ask a yes-or-no question. Call it only if `has_terminal`."""
    while True:
        stderr.print(f"{question} [{'Y/n' if default else 'y/N'}] ", end="")
        if not (line := sys.stdin.readline()):
            return False
        answers = {"": default, "y": True, "yes": True, "n": False, "no": False}
        if (answer := answers.get(line.strip().lower())) is not None:
            return answer


def minutes(seconds: float) -> str:
    """Return a duration as text, such as "2 min 05 s"."""
    whole = round(seconds)
    return f"{whole // 60} min {whole % 60:02d} s" if whole >= 60 else f"{whole} s"
