"""The manual says what the product does."""

import json
import os
import re
import runpy
from pathlib import Path

import jsonschema
import pytest
import yaml
from helpers import SHARED, command, quick, run
from pages import DOCS, PAGES, blocks
from probes import Echo

from rollick.config.load import load
from rollick.config.reference import json_schema
from rollick.games.catalog import GAMES, bundled_config
from rollick.run import runner
from rollick.run.subscribers import order


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_yaml_loads_without_a_warning(page, caplog):
    for text in (text for language, text in blocks(page) if language == "yaml"):
        jsonschema.validate(yaml.safe_load(text), json_schema())
        load(yaml.safe_load(text))
    assert not caplog.text


def test_the_architecture_pages_subscriber_is_one_file_and_one_line(monkeypatch, caplog):
    caplog.set_level("INFO")
    exec(dict(blocks(DOCS / "architecture.md"))["python"], module := {"__name__": "rollick.first"})
    monkeypatch.setattr(order, "SUBSCRIBERS", [module["FirstReward"], *order.SUBSCRIBERS])
    monkeypatch.setattr(runner, "SUBSCRIBERS", order.SUBSCRIBERS)
    run(Echo.environment(), quick(max_steps=320))
    run(Echo.environment(), quick(max_steps=640), resume=True)
    assert caplog.text.count("Probe has scored") == 1


def test_the_architecture_page_names_files_that_exist():
    text, root = (DOCS / "architecture.md").read_text(encoding="utf-8"), DOCS.parent
    named = set(re.findall(r"`(\w+/[\w/]+\.(?:py|proto))`", text))
    missing = {x for x in named if not ((root / x).exists() or (root / "src/rollick" / x).exists())}
    assert missing == {"run/subscribers/first_reward.py"}


def test_the_pages_that_are_made_from_the_code_are_up_to_date():
    for name, make in runpy.run_path(str(DOCS / "generate.py"))["PAGES"].items():
        assert (DOCS / name).read_text(encoding="utf-8") == make() + "\n", "Run docs/generate.py."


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
