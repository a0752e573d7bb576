import html
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import quick, run
from probes import Echo

from rollick.adapters.loading import load_game
from rollick.cli.main import main

NASTY = "<img src=x onerror=document.title=1><b>&"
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
        run_id=NASTY,
    )
    assert main(["report", "results/a", f"results/{NASTY}"]) == 0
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
    assert {"a: Basic", f"{NASTY}: %3C%2Fscript%3E", f"{NASTY}: lesson 1"} <= set(texts)
    assert drawn.count('class="js-line"') > 5
    assert "<title>a, " in drawn
