"""The page, in a real browser."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest
from flawed import Case, environment
from helpers import ROLLICK, quick, run
from platforms import OWN_CONSOLE, interrupt
from stored import NASTY, NASTY_RUN

from rollick.cli.main import main
from rollick.monitor.recorder import following
from rollick.sdk import Agent, CameraSensor
from rollick.unity.server import free_port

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

    expect(page.get_by_role("status").first).to_contain_text("This is a snapshot")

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
    page.locator(".episodes .plot").first.press("ArrowLeft")
    expect(page.locator("output")).to_contain_text("Step 1 of")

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


class Clock(Agent):
    """Its camera's brightness and its vector both tell the step. It loses at step 700."""

    continuous = 1

    def initialize(self):
        self.sensors = [
            CameraSensor(lambda: np.full((20, 20), self.step_count % 250, np.uint8), 20, 20)
        ]

    def observe(self):
        return self.step_count

    def act(self, action):
        if self.step_count == 700:
            self.add_reward(-1)
            self.end_episode()


def test_a_long_episode_shows_its_end_and_each_steps_own_picture(page, monkeypatch):
    monkeypatch.setattr(following, "_MAX_STEPS", 500)
    run(environment(Case(Clock, None, areas=1)), quick(max_steps=750, time_horizon=50))
    assert main(["report", "results/ppo"]) == 0
    page.goto(Path("report.html").resolve().as_uri())
    expect(page.locator(".summary")).to_contain_text("It earned -1 in 700 steps, and ended.")
    expect(page.locator("figcaption")).to_contain_text("only its last 300 steps are kept")
    pixel = (
        "document.querySelector('figure canvas').getContext('2d').getImageData(5, 5, 1, 1).data[0]"
    )
    for step in (401, 556, 700):
        page.get_by_role("slider").fill(str(step - 201))
        expect(page.locator("output")).to_have_text(f"Step {step} of 700")
        expect(page.locator(".values .number")).to_have_text(str(step))
        page.wait_for_function(f"() => {pixel} === {step % 250}", timeout=10_000)


def test_a_reload_and_back_keep_the_ticks_and_the_axis(results, page):
    (results / "sweep/old/configuration.yaml").unlink()
    assert main(["report", "results/a", "results/sweep/old"]) == 0
    page.goto(Path("report.html").resolve().as_uri() + "#/runs")
    for name in ("a", "old"):
        page.get_by_label(f"Compare {name}", exact=True).check()
    page.get_by_role("button", name="Compare 2 runs").click()
    expect(page.get_by_text("The settings of old are missing")).to_be_visible()
    page.get_by_role("button", name="By minutes").click()
    page.reload()
    expect(page.get_by_role("button", name="By minutes")).to_have_attribute("aria-pressed", "true")
    page.go_back()
    expect(page.get_by_label("Compare old")).to_be_checked()


def test_a_page_whose_trainer_is_killed_no_longer_says_that_it_trains(page):
    port = str(free_port())
    line = [*ROLLICK, "train", "Basic", "--set", "max_steps=1e8", "--dashboard", "--port", port]
    options = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | {"BROWSER": "true"}}
    with subprocess.Popen([*line, "--no-overlap"], **options) as trainer:
        try:
            page.goto(re.search(rf"http://\S+:{port}\S+", trainer.stdout.readline())[0])
            expect(page.locator(".title .pill")).to_have_text("training")
        finally:
            for process in [*psutil.Process(trainer.pid).children(), trainer]:
                process.kill()
    expect(page.locator(".title .pill")).to_have_text("unknown")
    expect(page.locator(".tiles")).not_to_contain_text("Time left")
