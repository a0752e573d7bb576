"""Rollick works once it is installed, far from its clone. It borrows these dependencies."""

import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from pages import ROOT
from platforms import skip_under_wine

pytestmark = skip_under_wine("has no pip or git here")
PIP = [sys.executable, "-m", "pip", "--quiet"]
ALONE = ["--no-deps", "--no-build-isolation", "--no-index"]


def built_wheel():
    subprocess.run([*PIP, "wheel", *ALONE, ROOT], check=True)
    return next(Path().glob("rollick-*.whl"))


def git_address():
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is no git clone")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, pytest.param(git_address, marks=pytest.mark.long)])
def test_an_installed_rollick_trains_and_reports(source):
    subprocess.run(
        [*PIP, "install", *ALONE, "--no-compile", "--target", "site", source()], check=True
    )
    paths = [str(Path("site").absolute()), sysconfig.get_path("purelib")]

    def run(*line):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        return subprocess.check_output(line, env=environment, text=True)

    assert run(sys.executable, "-c", "import rollick; print(rollick.__file__)").startswith(paths[0])
    program = shutil.which("rollick", path="site/bin")
    run(program, "train", "Basic", "--no-overlap", "--set", "max_steps=500")
    assert Path("results/ppo/Basic.onnx").exists()
    run(program, "report", "results/ppo")
    assert "uPlot" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/index.md"])
def test_the_install_page_names_the_lowest_pytorch_and_the_systems_that_lack_it(page):
    pins = runpy.run_path(str(ROOT / ".ci" / "lowest.py"))["lowest_versions"]()
    version = dict(pin.split("==") for pin in pins)["torch"]
    text = " ".join((ROOT / page).read_text(encoding="utf-8").split())
    assert f"PyTorch {version} or later" in text
    assert "Intel Mac" in text
    assert "Windows on ARM" in text
