"""What a run shows: its log as plain lines and, in a terminal, a bar for each behavior."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from rollick.run.results import Progress, Report

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Printer(logging.Handler):
    """Looks the streams up each time, since the bars swap them for ones that print above."""

    def emit(self, record: logging.LogRecord) -> None:
        stream = sys.stdout if record.levelno <= logging.INFO else sys.stderr
        try:
            print(f"[{record.levelname}] {harmless(self.format(record))}", file=stream, flush=True)
        except (OSError, UnicodeError):  # A closed pipe is no reason to stop training.
            self.handleError(record)


@contextmanager
def printing(level: int) -> Iterator[None]:
    """Show Rollick's log from this level up."""
    logger = logging.getLogger("rollick")
    old_level, old_propagate, old_handlers = logger.level, logger.propagate, logger.handlers
    logger.handlers = [*(x for x in old_handlers if not isinstance(x, _Printer)), _Printer()]
    logger.setLevel(level)
    logger.propagate = False
    try:
        yield
    finally:
        logger.handlers, logger.propagate = old_handlers, old_propagate
        logger.setLevel(old_level)


class _Bars(bars.Progress):
    footer = ""

    def get_renderables(self) -> Iterator[RenderableType]:
        yield from super().get_renderables()
        if self.tasks and self.footer:
            yield Text(f"time: {self.footer}", "dim")


@contextmanager
def progress_bars(shown: bool) -> Iterator[Report]:
    """Gives the function that moves them."""
    display = _Bars(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.completed:,.0f} steps"),
        bars.TextColumn("reward {task.fields[reward]}"),
        bars.TextColumn("{task.fields[speed]:,.0f} steps/s"),
        bars.TimeRemainingColumn(),
        console=Console(soft_wrap=True),
        refresh_per_second=2,
        speed_estimate_period=120,
        redirect_stderr=sys.stderr.isatty(),
        disable=not (shown and sys.stdout.isatty()),
    )
    tasks: dict[str, bars.Task] = {}

    def show(behaviors: dict[str, Progress], shares: dict[str, float]) -> None:
        display.footer = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
        for name, now in behaviors.items():
            if name not in tasks:
                start = {"total": now.max_steps, "completed": now.steps, "reward": "-", "speed": 0}
                display.add_task(harmless(name), **start)  # type: ignore[arg-type]
                tasks[name] = display.tasks[-1]
            reward = "-" if now.mean_reward is None else f"{now.mean_reward:.3f}"
            task = tasks[name]
            display.update(task.id, completed=now.steps, reward=reward, speed=task.speed or 0)

    with display:
        yield show


@contextmanager
def episode_bar(total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    with bars.Progress(transient=True, disable=not (shown and sys.stdout.isatty())) as display:
        task = display.add_task("episodes", total=total)
        yield lambda done: display.update(task, completed=done)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in titles:
        table.add_column(title, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{x:.4g}" if isinstance(x, float) else str(x)) for x in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def harmless(text: str) -> str:
    """Names and logs come from the game, and must not steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)
