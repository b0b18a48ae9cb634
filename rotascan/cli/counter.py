"""Progress through a number of files, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from rotascan.cli.output import say, stderr


@contextmanager
def counting(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `advance(done, total)`: a bar on a terminal, and elsewhere a line at every tenth."""
    columns = TextColumn(label), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns,
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not stderr.is_terminal,
    ) as bar:
        task = bar.add_task(label, total=None)

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if bar.disable and total > 1 and 10 * done // total > 10 * (done - 1) // total:
                say(f"{label}: {done} of {total}")

        yield advance
