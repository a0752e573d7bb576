"""Running Rollick and the real ML-Agents on the stand-in, in the same way."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

HERE = Path(__file__).resolve().parent
TRAINERS = ("mlagents", "rollick")


class Peers:
    def __init__(self, options):
        self.shared, self.standin = options.shared.resolve(), options.shared.resolve() / "standin"
        self.reference = options.reference.resolve() / "bin"
        self.folder = Path(tempfile.mkdtemp(prefix="rollick-benchmark-"))
        self.build = self.folder / "Game.x86_64"
        line = shlex.join([sys.executable, "-B", str(HERE / "game.py")])
        self.build.write_text(f'#!/bin/sh\nexec {line} "$@"\n')
        self.build.chmod(0o755)
        os.environ["STANDIN"] = str(self.standin)
        print(f"Runs and their logs are kept in {self.folder}.", flush=True)

    @staticmethod
    def parser(description):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--shared", type=Path, required=True, help="holds standin/ and unity/")
        parser.add_argument(
            "--reference", type=Path, required=True, help="an environment with mlagents 1.1.0"
        )
        parser.add_argument("--port", type=int, default=5005)
        return parser

    def train(self, trainer, run_id, config, game, *flags):
        """Gives the run's folder, and the game's report."""
        written, report = self.folder / f"{run_id}.yaml", self.folder / f"{run_id}.json"
        written.write_text(yaml.safe_dump(config))
        program = [sys.executable, "-m", "rollick", "train"]
        line = program if trainer == "rollick" else [self.reference / "mlagents-learn"]
        line = [*line, written, "--run-id", run_id, "--results-dir", self.folder, *flags]
        line += ["--env", self.build, "--env-args", *game, "--report", report]
        with (self.folder / f"{run_id}.log").open("a") as log:
            subprocess.run(list(map(str, line)), stdout=log, stderr=log, check=True)
        return self.folder / run_id, json.loads(report.read_text())

    def ask_standin(self, script, *arguments):
        line = [sys.executable, "-B", self.standin / script, *map(str, arguments)]
        return subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout
