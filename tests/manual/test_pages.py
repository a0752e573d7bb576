"""Every command and every sample of Python in the manual works as it is written."""

import re
import shutil
from pathlib import Path

import pytest
from fake_hub import fake_hub
from pages import COURIER, DOCS, PAGES, Reader, blocks, make_project
from plugin_examples import install_example_plugins

import rollick

TUTORIAL = DOCS / "tutorial.md"
RUNNABLE = [x for x in PAGES if {"sh", "python"} & dict(blocks(x)).keys() and x != TUTORIAL]


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    make_project(folder := tmp_path_factory.mktemp("project"))
    return folder


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_page(page, project, monkeypatch, request):
    shutil.copytree(project, ".", dirs_exist_ok=True)
    if page.name == "plugins.md":
        install_example_plugins(monkeypatch, request)
    with fake_hub() as hub:
        reader = Reader(monkeypatch, hub)
        for language, text in blocks(page):
            if "class FirstReward" not in text:  # That one has a test of its own.
                reader.follow(language, text)


def test_the_tutorial_prints_what_it_shows(monkeypatch):
    reader, printed = Reader(monkeypatch, shorter={"train": "--seed 1"}), ""
    scenes = iter(["Hoverer", "Courier"])
    for language, text in blocks(TUTORIAL):
        if language == "csharp":
            reader.scene[0] = f"{COURIER}:{next(scenes)}"
        elif language == "text":
            shown = [re.escape(without_numbers(line)) for line in text.splitlines()]
            assert re.search(".*".join(shown), without_numbers(printed), re.DOTALL), printed
        else:
            printed = reader.follow(language, text)
    assert not [x for x in rollick.diagnose("results/second") if x.severity == "fault"]
    assert Path("results/second/Courier.onnx").exists()


def without_numbers(text):
    return " ".join(re.sub(r"-?\d[\d,.]*", "#", text).split())
