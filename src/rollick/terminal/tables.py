"""Tables and findings, as the commands print them."""

import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence

from rich.console import JustifyMethod
from rich.table import Table
from rich.text import Text

from rollick.monitor.diagnosis.findings import Finding
from rollick.terminal.streams import SafeStream, harmless, safe_console

_TEXT_WIDTH = 100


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
    safe_console(width=None if SafeStream(sys.stdout).isatty() else 200).print(table)


def print_findings(findings: Iterable[Finding], with_behaviors: bool) -> None:
    console = safe_console(highlight=False)
    console.width = min(console.width, _TEXT_WIDTH) if console.file.isatty() else _TEXT_WIDTH
    for finding in findings:
        label, colour = ("FAULT", "red") if finding.severity == "fault" else ("note ", "yellow")
        whose = f"{harmless(finding.behavior)}: " if with_behaviors else ""
        heading = (f"{whose}{finding.title}", "bold"), (f" ({finding.code})", "dim")
        console.print()
        console.print(Text.assemble((label, f"bold {colour}"), "  ", *heading))
        for text in (finding.evidence, f"What to do: {finding.advice}"):
            lines = textwrap.wrap(harmless(text), console.width - 7, break_on_hyphens=False)
            console.print(Text(textwrap.indent("\n".join(lines), 7 * " ")))
