import io
import logging
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROLLICK, needs_posix

from rollick.cli.main import main
from rollick.core.episodes.score import Score
from rollick.run.results import IN_LIVE_VIEW, Progress
from rollick.terminal.bars import progress_bars
from rollick.terminal.streams import printing
from rollick.terminal.tables import print_table

NAME = "A\x1b[2J\x9b31mB"
SPELLED_OUT = r"A\x1b[2J\x9b31mB"
GAME = f"""
from rollick.sdk import Agent

class Talker(Agent):
    behavior, branches = {NAME!r}, (2,)

    def observe(self):
        return self.academy.rng.random()

    def act(self, action):
        if self.completed_episodes % 50 == 0:
            print("The game prints too.", flush=True)
        self.add_reward(1)
        self.end_episode()
"""
TRAIN = ["train", "a.yaml", "--env", "game.py:Talker", "--no-overlap"]


@pytest.fixture(autouse=True)
def game(in_empty_folder):
    Path("game.py").write_text(GAME)
    Path("a.yaml").write_text("default_settings: {max_steps: 600, summary_freq: 100}")


def run_with_closed_stdout(line):
    """Return the exit code, and the lines on stderr that name an error."""
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        done = subprocess.run(line, stdout=pipe, stderr=subprocess.PIPE, text=True, check=False)
    return done.returncode, [line for line in done.stderr.splitlines() if "Error" in line]


def last_checkpoints():
    return list(Path("results/ppo").glob("*/*-600.pt"))


def test_training_goes_on_when_nobody_reads_its_output():
    assert run_with_closed_stdout([*ROLLICK, *TRAIN]) == (0, [])
    assert last_checkpoints()


@pytest.mark.parametrize("word", ["--help", "games"])
def test_output_that_is_still_buffered_at_exit_is_dropped(word):
    assert run_with_closed_stdout([*ROLLICK, word]) == (0, [])


def test_a_scripts_log_survives_a_closed_stdout_too():
    script = (
        "import logging, rollick.terminal.streams\n"
        "with rollick.terminal.streams.printing(1):\n"
        "    logging.getLogger('rollick').info('a line')"
    )
    assert run_with_closed_stdout([sys.executable, "-c", script]) == (0, [])


@needs_posix
def test_training_with_bars_goes_on_when_its_terminal_has_gone():
    """The terminal is not the run's controlling one, so no signal comes and writes just fail."""
    screen, terminal = os.openpty()
    options = {"stdout": terminal, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen([*ROLLICK, *TRAIN], start_new_session=True, **options) as process:
        os.close(terminal)
        shown = b""
        while b"\x1b[?25l" not in shown:  # The bars hide the cursor as they start.
            shown += os.read(screen, 1024)
        os.close(screen)
    assert process.returncode == 0
    assert last_checkpoints()


def test_a_terminal_gets_the_live_view_in_place_of_summary_lines(monkeypatch):
    class Screen(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", screen := Screen())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    now = Progress(
        1200,
        9000,
        0.5,
        estimate=Score(1234.4, 10, 20, 99, "rating"),
        trend=(0, 1, 7),
        lessons=(f"wall: {NAME}",),
    )
    logger = logging.getLogger("rollick")
    with printing(logging.INFO), progress_bars(shown=True) as show:
        show({"Jumper": now}, {"game": 0.25})
        logger.info("A summary.", extra={IN_LIVE_VIEW: True})
        logger.info("Some news.")
    shown = re.sub(r"\x1b\[[\d;?]*\w", "", screen.getvalue())
    assert re.search(r"Jumper .* 1,200 steps.*\n +▁▂█ +rating 1234 \+/- 20  wall: A.x1b", shown)
    assert ("Some news." in shown, "A summary." in shown) == (True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_result_that_cannot_be_written_is_still_a_failure():
    with Path("/dev/full").open("w") as full:
        assert subprocess.call([*ROLLICK, "config"], stdout=full, stderr=subprocess.DEVNULL) != 0


def test_no_command_passes_on_a_control_character(capsys):
    for words, spelled_out in (
        (TRAIN, SPELLED_OUT),
        (["eval", "results/ppo", "--env", "game.py:Talker", "--episodes", "1"], SPELLED_OUT),
        (["init", "--env", "game.py:Talker", "--seconds", "0.1"], SPELLED_OUT),
        (["export", "results/ppo"], r"A%1B[2J\x9b31mB.onnx"),
    ):
        assert main(words) == 0
        shown = "".join(capsys.readouterr())
        assert spelled_out in shown
        assert shown.replace("\n", "").isprintable()


def test_tables_and_usage_errors_spell_control_characters_out(capsys):
    print_table([NAME], [[NAME]])
    assert capsys.readouterr().out.split() == [SPELLED_OUT] * 2
    with pytest.raises(SystemExit):
        main(["games", NAME])
    assert SPELLED_OUT in capsys.readouterr().err


def test_a_traceback_spells_control_characters_out():
    script = (
        "from rollick.cli import games\nfrom rollick.cli.main import main\n"
        f"def fail(kind): raise ValueError({NAME!r})\n"
        "games.plugins = fail\n"
        "main(['games'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert done.stderr.endswith(f"ValueError: {SPELLED_OUT}\n")
