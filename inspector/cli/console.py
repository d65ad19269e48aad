"""Output for people and for programs."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO, cast

import pydantic_core
import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from inspector.grading.runner import Runner
from inspector.parallel import Item, Result

# Markup is off, so that a label or a file name is never taken for a style.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_REFRESH_S = 0.1
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: object) -> str:
    """Keep users' text from steering the terminal."""
    return _CONTROLS.sub("\ufffd", str(text))


def to_json(value: Any) -> bytes:
    return pydantic_core.to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist())


def print_json(value: Any, flush: bool = False) -> None:
    results = cast(TextIO, out.file).buffer
    results.write((value if isinstance(value, bytes) else to_json(value)) + b"\n")
    if flush:
        results.flush()


def print_table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=None, header_style="bold", pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(plain(name), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    out.print(table, soft_wrap=False, width=None if out.is_terminal else 200)


class ConsoleRunner(Runner):
    """Shows progress, unless the results themselves are scrolling past."""

    def __init__(self, streaming: bool = False, scheduler: str | None = None) -> None:
        super().__init__(scheduler)
        self._quiet = not err.is_terminal or (streaming and out.is_terminal)

    def map(
        self,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        title: str,
        total: int | None = None,
    ) -> Iterator[Result]:
        columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
        # No thread refreshes it: the workers are forked.
        with Progress(
            *columns,
            console=err,
            auto_refresh=False,
            transient=True,
            disable=self._quiet,
            redirect_stdout=False,
        ) as progress:
            task = progress.add_task(title, total=total)
            shown = 0.0
            for done, result in enumerate(super().map(work, items, title, total), 1):
                if not self._quiet and time.monotonic() > shown + _REFRESH_S:
                    progress.update(task, completed=done, refresh=True)
                    shown = time.monotonic()
                yield result

    def note(self, text: str) -> None:
        err.print(plain(text), style="yellow")

    def finish(self) -> None:
        """End with status 1 if any input failed."""
        if self.failures:
            raise typer.Exit(1)
