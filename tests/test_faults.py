import subprocess
import sys

import fuzzing
import pytest
from helpers import EXAMPLES


@pytest.mark.skipif(sys.platform != "linux", reason="it injects faults by Linux's own calls")
@pytest.mark.parametrize(
    "check",
    ["kills", "full_disk", *(pytest.param(x, marks=pytest.mark.long) for x in ("crashes", "soak"))],
)
def test_the_short_version_of_each_fault(check):
    line = [sys.executable, EXAMPLES.parent / "benchmarks/reliability/faults.py", check, "--short"]
    assert subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout.startswith(
        check
    )


@pytest.mark.parametrize("parser", fuzzing.PARSERS)
def test_damaged_input_is_read_or_refused(parser):
    assert fuzzing.fuzz(parser, count=300) == 300
