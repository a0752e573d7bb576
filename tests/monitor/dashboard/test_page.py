"""The page, in a real browser."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import ROLLICK, quick
from platforms import OWN_CONSOLE, interrupt
from stored import NASTY, NASTY_RUN

from rollick.cli.main import main

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]
GAME = f"""
import sys
sys.path.append({str(Path(__file__).parents[2])!r})
from flawed import CASES
Racer = CASES["racer that crashes"].game
"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=120_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 640, "height": 720}), []
    page.on("pageerror", errors.append)
    yield page
    page.close()
    assert not errors


def test_a_report_stands_alone_works_by_keyboard_and_keeps_names_as_text(results, page):
    assert main(["report", "results/a", f"results/{NASTY_RUN}", "results/sweep/old"]) == 0
    assert "someone" not in Path("report.html").read_text(encoding="utf-8")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.emulate_media(color_scheme="dark")
    page.goto(address := Path("report.html").resolve().as_uri())
    expect(page.get_by_role("row", name="max_steps 1600 1200 777")).to_be_visible()
    expect(page.locator(".u-legend").first).to_contain_text(NASTY_RUN)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 25)"

    page.get_by_role("link", name=NASTY_RUN).press("Enter")
    expect(page.locator(".verdict h2")).to_have_text("An input is out of scale")
    expect(page.get_by_role("heading", name=NASTY, exact=True)).to_be_visible()
    expect(page.locator(".title")).to_contain_text("</script>")
    page.get_by_role("button", name="Video").press("Enter")
    expect(page.get_by_role("img", name="The game")).to_be_visible()
    picture = page.evaluate(drawn := "document.querySelector('figure canvas').toDataURL()")
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator("output")).to_contain_text("Step 2 of")
    assert page.evaluate(drawn) != picture

    page.goto(f"{address}#/run/a")
    expect(page.locator(".tiles")).to_contain_text(NASTY)
    assert page.evaluate("document.documentElement.scrollWidth") <= 640
    assert page.locator("img").count() == 0
    assert {url.partition("#")[0] for url in asked if not url.startswith("data:")} == {address}


def test_the_dashboard_follows_a_live_run_to_its_fault_and_its_end(page):
    Path("game.py").write_text(GAME)
    Path("a.yaml").write_text(json.dumps({"default_settings": quick(max_steps=10**7)}))
    line = [
        *ROLLICK,
        "train",
        "a.yaml",
        "--env",
        "game.py:Racer",
        "--num-areas",
        "8",
        "--seed",
        "1",
    ]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **OWN_CONSOLE}
    options["env"] = os.environ | {"BROWSER": "true"}
    with subprocess.Popen([*line, "--dashboard", "--no-overlap"], **options) as trainer:
        try:
            page.goto(re.search(r"http://\S+", trainer.stdout.readline())[0])
            expect(page.locator(".title .pill")).to_have_text("training")
            page.get_by_text("The learner's charts").click()
            expect(page.locator(".verdict h2")).to_have_text("Ending early pays")
            expect(page.locator(".tiles")).to_contain_text(re.compile(r"Time left\d"))
            expect(page.get_by_text("How random its choices are.")).to_be_visible()
        finally:
            interrupt(trainer)
            printed = trainer.stdout.read()
    expect(page.locator(".title .pill")).to_have_text("stopped")
    expect(page.get_by_role("status").first).to_contain_text("The dashboard has stopped")
    assert trainer.returncode == 0
    assert printed.count("[WARNING] Racer: Ending early pays.") == 1
    assert "rollick diagnose" in printed.splitlines()[-2]
