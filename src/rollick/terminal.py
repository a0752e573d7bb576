"""What a run shows: its log as plain lines and, in a terminal, one live view of its behaviors."""

import errno
import io
import logging
import os
import re
import sys
import textwrap
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich import progress as bars
from rich.cells import cell_len
from rich.console import Console, JustifyMethod, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from rollick.monitor.diagnosis.findings import Finding
from rollick.run.results import IN_LIVE_VIEW, Progress, Report

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_TEXT_WIDTH, _NAME_WIDTH, _BAR_WIDTH = 100, 20, 20
_READER_IS_GONE = (errno.EPIPE, errno.EINVAL, errno.EIO)
"""A closed pipe gives the first, or on Windows the second. A closed terminal gives the third."""


class _Stream:
    """Wraps stdout or stderr, so that writes are dropped once nobody reads them.

    With `escape`, control characters are spelled out. The stream then says that it is no terminal,
    so that other libraries send it no colours.
    """

    def __init__(self, stream: Any, escape: bool = False) -> None:
        # A standard stream is None if the process was started without it.
        self._stream: Any = stream._stream if type(stream) is _Stream else stream or io.StringIO()
        self._escape = escape

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def isatty(self) -> bool:
        return not self._escape and self._stream.isatty()

    def write(self, text: str) -> int:
        with self._unless_gone():
            self._stream.write(harmless(text) if self._escape else text)
        return len(text)

    def flush(self) -> None:
        with self._unless_gone():
            self._stream.flush()

    @contextmanager
    def _unless_gone(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _READER_IS_GONE:
                raise
            # Python flushes the buffer again as it exits, and that must not fail either.
            with Path(os.devnull).open("wb") as null:
                os.dup2(null.fileno(), self._stream.fileno())


@contextmanager
def guarded_output(escape: bool) -> Iterator[None]:
    """Let any `print` succeed after its reader has gone, and with `escape` make stdout harmless.

    Other libraries draw their own bars on stderr, so control characters pass there.
    """
    out: Any = _Stream(sys.stdout, escape)
    err: Any = _Stream(sys.stderr)
    try:
        with redirect_stdout(out), redirect_stderr(err):
            yield
    finally:
        with suppress(OSError):  # Python reports a full disk as it exits.
            out.flush()


def print_traceback(kind: Any, error: BaseException, trace: Any) -> None:
    """A harmless `sys.excepthook`, since an exception's message may hold a name from the game."""
    traceback.print_exception(kind, error, trace, file=_Stream(sys.stderr, escape=True))


class _Printer(logging.Handler):
    """Looks the streams up each time, since the bars swap them for ones that print above."""

    def emit(self, record: logging.LogRecord) -> None:
        stream = _Stream(sys.stdout if record.levelno <= logging.INFO else sys.stderr, escape=True)
        try:
            print(f"[{record.levelname}] {self.format(record)}", file=stream, flush=True)
        except (OSError, UnicodeError):  # A line that cannot be written must not stop training.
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


class _LiveView(bars.Progress):
    """Has two lines for each behavior, and one that says where the time goes."""

    footer = ""

    def get_renderables(self) -> Iterator[RenderableType]:
        width = max((cell_len(task.description) for task in self.tasks), default=0)
        for task in self.tasks:
            name = Text(task.description, "bold")
            name.truncate(min(width, _NAME_WIDTH), overflow="ellipsis", pad=True)
            lines = Table.grid(padding=(0, 2))
            for size in (None, _BAR_WIDTH, None):
                lines.add_column(width=size, no_wrap=True, overflow="ellipsis")
            now, done = task.fields["now"], ProgressBar(task.total, task.completed, _BAR_WIDTH)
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
    score, names = now.estimate, {"rating": "rating", "rate": "score for 1,000 steps"}
    standing = f"{names.get(score.unit, 'score')} {score}" if score else "no score yet"
    return "  ".join([standing, *now.lessons])


def sparkline(values: Sequence[float], ascii_only: bool) -> str:
    marks = "_.-~^" if ascii_only else "▁▂▃▄▅▆▇█"
    low, high = min(values, default=0), max(values, default=0)
    return "".join(marks[round((x - low) / (high - low or 1) * (len(marks) - 1))] for x in values)


@contextmanager
def progress_bars(shown: bool) -> Iterator[Report]:
    """In a terminal, show the live view in place of summary lines. Yield what updates it."""
    console = _console(soft_wrap=True)
    view = _LiveView(
        console=console,
        refresh_per_second=2,
        speed_estimate_period=120,
        redirect_stderr=_Stream(sys.stderr).isatty(),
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

    printers = [x for x in logging.getLogger("rollick").handlers if isinstance(x, _Printer)]
    with view, ExitStack() as stack:
        for printer in printers:
            printer.addFilter(is_news)
            stack.callback(printer.removeFilter, is_news)
        yield show


@contextmanager
def episode_bar(total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    console = _console()
    hidden = not (shown and console.file.isatty())
    with bars.Progress(console=console, transient=True, disable=hidden) as display:
        task = display.add_task("episodes", total=total)
        yield lambda done: display.update(task, completed=done)


def print_table(
    titles: Sequence[str], rows: Iterable[Sequence[object]], words: Collection[str] = ()
) -> None:
    """Print a table. The columns whose titles are in `words` are aligned on the left."""
    table = Table(box=None, pad_edge=False)
    for title in titles:
        side: JustifyMethod = "left" if title in words else "right"
        table.add_column(Text(harmless(title)), justify=side, overflow="fold")
    for row in rows:
        table.add_row(
            *(Text(f"{x:.4g}" if isinstance(x, float) else harmless(str(x))) for x in row)
        )
    _console(width=None if _Stream(sys.stdout).isatty() else 200).print(table)


def print_findings(findings: Iterable[Finding], with_behaviors: bool) -> None:
    console = _console(highlight=False)
    console.width = min(console.width, _TEXT_WIDTH) if console.file.isatty() else _TEXT_WIDTH
    for finding in findings:
        label, colour = ("FAULT", "red") if finding.severity == "fault" else ("note ", "yellow")
        whose = f"{harmless(finding.behavior)}: " * with_behaviors
        heading = (f"{whose}{finding.title}", "bold"), (f" ({finding.code})", "dim")
        console.print()
        console.print(Text.assemble((label, f"bold {colour}"), "  ", *heading))
        for text in (finding.evidence, f"What to do: {finding.advice}"):
            lines = textwrap.wrap(harmless(text), console.width - 7, break_on_hyphens=False)
            console.print(Text(textwrap.indent("\n".join(lines), 7 * " ")))


def _console(**options: Any) -> Console:
    """Rich draws with control characters, so it writes past any escaping."""
    stdout: Any = _Stream(sys.stdout)
    return Console(file=stdout, **options)


def harmless(text: str) -> str:
    """Spell out control characters, so that text from a game cannot steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)
