import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import quick, run
from platforms import IS_WINDOWS
from probes import Echo

from rollick.adapters.loading import load_game
from rollick.cli.main import main
from rollick.report.curves import Curve, StoredRun
from rollick.report.page import LESSON, REWARD, render

NASTY = "<img src=x onerror=document.title=1><b>&"
NASTY_RUN = "&lt;b&gt;" if IS_WINDOWS else NASTY
"""No new run may have such a name, but a folder can be given it."""
LESSONS = [
    {
        "name": "a",
        "value": 5,
        "completion_criteria": {"behavior": "Basic", "measure": "progress", "threshold": 0.5},
    },
    {"name": "b", "value": 6},
]


@pytest.fixture
def page():
    sections = {"environment_parameters": {NASTY: {"curriculum": LESSONS}}}
    run(
        load_game("Basic", 8, 0),
        quick(max_steps=1600, summary_freq=400),
        sections,
        run_id="a",
        env="Basic",
    )
    run(
        type("Named", (Echo,), {"name": "</script>"}).environment(),
        quick(max_steps=800),
        run_id="b",
    )
    Path("results/b").rename(f"results/{NASTY_RUN}")
    assert main(["report", "results/a", f"results/{NASTY_RUN}"]) == 0
    return Path("report.html")


def test_the_page_stands_alone_and_shows_what_differs(page):
    text = page.read_text(encoding="utf-8")
    assert re.search(r"default_settings\.max_steps<td>1600<td>800", text)
    assert "data:image/webp;base64,UklG" in text
    assert NASTY not in text
    assert not re.search(
        r"<(script|link|img)[^>]* (src|href)=.(?!data:)", text[text.index("</script>") :]
    )
    assert main(["report", "results"]) == 1


@pytest.mark.parametrize("file", ["configuration.yaml", "A/checkpoint.pt"])
def test_a_run_that_ended_before_its_first_summary_is_listed(file):
    (path := Path("results/short", file)).parent.mkdir(parents=True)
    path.write_text("behaviors: {A: {}}")
    assert main(["report", "results/short"]) == 0
    text = Path("report.html").read_text(encoding="utf-8")
    assert re.search(r"<td>short<td>A?\s*<td colspan=.4.>No summary has been written", text)


def test_each_of_many_lesson_changes_is_marked_at_its_step():
    steps = 10.0 * np.arange(301)
    curve = Curve(steps, steps / 60, np.arange(301.0))
    text = render([StoredRun(Path("a"), None, {"A": {REWARD: curve, LESSON + "size": curve}}, {})])
    text = text[text.index("<h2>Reward</h2>") :]
    marks, notes = (
        json.JSONDecoder().raw_decode(text.partition(f'"{key}":')[2])[0]
        for key in ("shapes", "annotations")
    )
    assert [mark["x0"] for mark in marks] == list(steps[1:])
    assert [(x["x"], x["text"]) for x in notes] == [
        (10 * lesson, f"size: lesson {lesson}") for lesson in range(1, 301)
    ]


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_draws_it_and_names_stay_text(page):
    quiet = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    quiet += [
        "--disable-background-networking",
        "--disable-component-update",
        "--user-data-dir=profile",
    ]
    quiet += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    line = ["chromium", *quiet, "--dump-dom", page.resolve().as_uri()]
    drawn = subprocess.run(
        line, capture_output=True, encoding="utf-8", check=True, timeout=120
    ).stdout
    texts = [
        html.unescape(x)
        for x in re.findall(r'class="(?:legendtext|annotation-text)"[^>]*>([^<]*)', drawn)
    ]
    assert {"a: Basic", f"{NASTY_RUN}: %3C%2Fscript%3E", f"{NASTY}: lesson 1"} <= set(texts)
    assert drawn.count('class="js-line"') > 5
    assert "<title>a, " in drawn
