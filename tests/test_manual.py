"""The manual says what the product does."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml
from helpers import EXAMPLES, ROLLICK, SHARED, command, quick, run
from platforms import OWN_CONSOLE, interrupt
from probes import Echo

from rollick.cli.main import build_parser
from rollick.config.load import load
from rollick.config.reference import json_schema, manual_page
from rollick.games.catalog import GAMES, bundled_config
from rollick.run import features

DOCS = EXAMPLES.parent / "docs"
PAGES = [EXAMPLES.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = (
        shlex.split(line, comments=True)
        for block in blocks(page, "sh")
        for line in block.splitlines()
    )
    return [
        words[1 : words.index(">") if ">" in words else None]
        for words in lines
        if words[:1] == ["rollick"]
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_commands_parse_and_its_yaml_loads(page, caplog):
    for words in commands(page):
        assert build_parser().parse_args(words).command
    for text in blocks(page, "yaml"):
        jsonschema.validate(yaml.safe_load(text), json_schema())
        load(yaml.safe_load(text))
    assert not caplog.text


def test_the_first_game_page_works_as_written():
    """A served game stands in for the Editor, and Ctrl-C is pressed at the first summary."""
    for words in commands(DOCS / "first-game.md"):
        options = {"stdout": subprocess.PIPE, "text": True, **OWN_CONSOLE}
        with subprocess.Popen([*ROLLICK, *words], **options) as process:
            editor = None
            for line in process.stdout:
                if "Press Play" in line:
                    editor = subprocess.Popen([*ROLLICK, "serve", "Basic", "--num-areas", "64"])
                elif "Step: " in line and "Training" in line:
                    interrupt(process)
                    process.stdout.read()
        assert process.returncode == 0, words
        assert not editor or editor.wait(30) == 0
    assert {"config.yaml", "report.html", "Final.onnx"} <= {path.name for path in Path().iterdir()}
    assert len(list(Path("results/first/Basic").glob("*-*.pt"))) == 2


def test_the_architecture_pages_subscriber_is_one_new_file(monkeypatch, caplog):
    caplog.set_level("INFO")
    Path("features").mkdir()
    Path("features/first_reward.py").write_text(*blocks(DOCS / "architecture.md", "python"))
    monkeypatch.setattr(features, "__path__", [*features.__path__, str(Path.cwd() / "features")])
    run(Echo.environment(), quick(max_steps=320))
    run(Echo.environment(), quick(max_steps=640), resume=True)
    assert caplog.text.count("Probe has scored") == 1


def test_the_architecture_page_names_files_that_exist():
    text, root = (DOCS / "architecture.md").read_text(encoding="utf-8"), DOCS.parent
    named = set(re.findall(r"`(\w+/[\w/]+\.(?:py|proto))`", text))
    missing = {x for x in named if not ((root / x).exists() or (root / "src/rollick" / x).exists())}
    assert missing == {"run/features/first_reward.py"}


def test_the_reference_is_that_of_the_settings():
    assert (DOCS / "configuration.md").read_text(encoding="utf-8") == manual_page() + "\n"


def test_the_schema_takes_real_files_and_refuses_a_typo():
    schema = json.loads(command("schema").stdout)
    for path in [*map(bundled_config, GAMES), *SHARED.glob("unity/configs/*/*.yaml")]:
        jsonschema.validate(yaml.safe_load(path.read_text(encoding="utf-8")), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"behaviors": {"A": {"hyperparameters": {"bach_size": 1}}}}, schema)


def test_a_shell_completes_flags():
    line = "rollick train --num-e"
    asked = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    command(env=os.environ | asked | {"_ARGCOMPLETE_STDOUT_FILENAME": "words"})
    assert Path("words").read_text().split() == ["--num-envs"]
    assert "_ARGCOMPLETE" in command("completion", "powershell").stdout
