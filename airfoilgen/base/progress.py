"""Progress on standard error: a bar on a terminal, and a few plain lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

_LOGGED_LINES = 4


@contextmanager
def progress_bar(name: str, total: int, done: int = 0) -> Iterator[Callable[[int, str], None]]:
    """Yields a function that advances by a count and shows a remark."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    name_column, remark_column = TextColumn("{task.description:<12}"), TextColumn("{task.fields[remark]}", markup=False)
    with Progress(name_column, *columns, remark_column, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(name, total=total, completed=done, remark="")

        def advance(count: int, remark: str) -> None:
            nonlocal done
            before, done = done, done + count
            bar.update(task, completed=done, remark=remark)
            if bar.disable and done * _LOGGED_LINES // total > before * _LOGGED_LINES // total:
                console.print(f"{name:<12} {done}/{total}  {remark}")

        yield advance
