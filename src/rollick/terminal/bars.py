"""The live view of a run, and the bar of a match."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from datetime import timedelta

from rich import progress as bars
from rich.cells import cell_len
from rich.console import RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from rollick.run.results import IN_LIVE_VIEW, Progress, Report
from rollick.terminal.streams import LogPrinter, SafeStream, harmless, safe_console

_NAME_WIDTH, _BAR_WIDTH = 20, 20


class _LiveView(bars.Progress):
    """The live view of a run: two lines for each behavior, and one on where the time goes."""

    footer = ""

    def get_renderables(self) -> Iterator[RenderableType]:
        width = max((cell_len(task.description) for task in self.tasks), default=0)
        for task in self.tasks:
            name = Text(task.description, "bold")
            name.truncate(min(width, _NAME_WIDTH), overflow="ellipsis", pad=True)
            lines = Table.grid(padding=(0, 2))
            for size in (None, _BAR_WIDTH, None):
                lines.add_column(width=size, no_wrap=True, overflow="ellipsis")
            now = task.fields["now"]
            done = ProgressBar(task.total, task.completed, _BAR_WIDTH)
            trend = Text(sparkline(now.trend, self.console.options.ascii_only), "cyan")
            lines.add_row(name, done, Text(_pace(task)))
            lines.add_row("", trend, Text(harmless(_standing(now)).replace("\n", " ")))
            yield lines
        if self.tasks and self.footer:
            yield Text(f"time: {self.footer}", "dim", no_wrap=True, overflow="ellipsis")


def _pace(task: bars.Task) -> str:
    parts = [f"{task.completed:,.0f} steps", f"{task.speed or task.finished_speed or 0:,.0f}/s"]
    if task.time_remaining:
        parts.append(f"{timedelta(seconds=min(task.time_remaining, 10**9))} left")
    return "  ".join(parts)


def _standing(now: Progress) -> str:
    score = now.estimate
    names = {"rating": "rating", "rate": "score for 1,000 steps"}
    standing = f"{names.get(score.unit, 'score')} {score}" if score else "no score yet"
    return "  ".join([standing, *now.lessons])


def sparkline(values: Sequence[float], ascii_only: bool) -> str:
    marks = "_.-~^" if ascii_only else "▁▂▃▄▅▆▇█"
    low, high = min(values, default=0), max(values, default=0)
    return "".join(marks[round((x - low) / (high - low or 1) * (len(marks) - 1))] for x in values)


@contextmanager
def progress_bars(shown: bool) -> Iterator[Report]:
    """In a terminal, show the live view in place of summary lines. Yield what updates it."""
    console = safe_console(soft_wrap=True)
    view = _LiveView(
        console=console,
        refresh_per_second=2,
        speed_estimate_period=120,
        redirect_stderr=SafeStream(sys.stderr).isatty(),
        disable=not (shown and console.file.isatty() and console.is_interactive),
    )
    tasks: dict[str, bars.TaskID] = {}

    def show(behaviors: dict[str, Progress], shares: dict[str, float]) -> None:
        view.footer = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
        for name, now in behaviors.items():
            if name not in tasks:
                tasks[name] = view.add_task(
                    harmless(name), completed=now.steps, total=None, now=now
                )
            view.update(tasks[name], completed=now.steps, total=now.max_steps, now=now)

    def is_news(record: logging.LogRecord) -> bool:
        return view.disable or not getattr(record, IN_LIVE_VIEW, False)

    printers = [x for x in logging.getLogger("rollick").handlers if isinstance(x, LogPrinter)]
    with _running(view), ExitStack() as stack:
        for printer in printers:
            printer.addFilter(is_news)
            stack.callback(printer.removeFilter, is_news)
        yield show


@contextmanager
def episode_bar(total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """In a terminal, show a bar of a match's episodes. Yield what sets the number done."""
    console = safe_console()
    hidden = not (shown and console.file.isatty())
    display = bars.Progress(console=console, transient=True, disable=hidden)
    with _running(display):
        task = display.add_task("episodes", total=total)
        yield lambda done: display.update(task, completed=done)


def _running(display: bars.Progress) -> AbstractContextManager[object]:
    """Start and stop a display, unless it is hidden: older Rich would then print an empty line."""
    return nullcontext() if display.disable else display
