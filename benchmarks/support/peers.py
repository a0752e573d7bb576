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

SUPPORT = Path(__file__).resolve().parent
REPOSITORY = SUPPORT.parents[1]
TRAINERS = ("mlagents", "rollick")


class Peers:
    def __init__(self, options):
        self.options, self.shared = options, options.shared.resolve()
        self.standin, self.reference = self.shared / "standin", options.reference.resolve() / "bin"
        self.folder = Path(tempfile.mkdtemp(prefix="rollick-benchmark-"))
        self.build = self.script("Game", "-B", SUPPORT / "game.py")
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

    def script(self, name, *arguments):
        """A build that runs this Python."""
        path, line = self.folder / f"{name}.x86_64", map(str, [sys.executable, *arguments])
        path.write_text(f'#!/bin/sh\nexec {shlex.join(line)} "$@"\n')
        path.chmod(0o755)
        return path

    def config(self, name, **changes):
        """Ours, the stand-in's or Unity's, with these settings laid over each behavior's."""
        folders = (SUPPORT, self.standin, self.shared / "unity")
        (path,) = (x for folder in folders for x in folder.glob(f"configs/{name}.yaml"))
        config = yaml.safe_load(path.read_text().replace("$SHARED", str(self.shared)))
        for behavior in config["behaviors"].values():
            for key, x in changes.items():
                behavior[key] = behavior.get(key, {}) | x if isinstance(x, dict) else x
        return config

    def start(self, trainer, run_id, config, *flags):
        (written := self.folder / f"{run_id}.yaml").write_text(yaml.safe_dump(config))
        program = [sys.executable, "-m", "rollick", "train"]
        line = program if trainer == "rollick" else [self.reference / "mlagents-learn"]
        line = [*line, written, "--run-id", run_id, "--results-dir", self.folder]
        line += ["--base-port", self.options.port, *flags]
        with (self.folder / f"{run_id}.log").open("w") as log:
            return subprocess.Popen(list(map(str, line)), stdout=log, stderr=log)

    def on_standin(self, run_id, game):
        """The flags for that, which must come last."""
        return [
            "--env",
            self.build,
            "--env-args",
            *game,
            "--report",
            self._report(run_id, "{port}"),
        ]

    def reports(self, run_id):
        paths = self.folder.glob(self._report(run_id, "*").name)
        return [json.loads(path.read_text()) for path in paths]

    def train(self, trainer, run_id, config, game, *flags):
        """Gives the run's folder, and a report from each player."""
        assert not self.start(
            trainer, run_id, config, *flags, *self.on_standin(run_id, game)
        ).wait()
        return self.folder / run_id, *self.reports(run_id)

    def log(self, run_id):
        return (self.folder / f"{run_id}.log").read_text()

    def ask_standin(self, script, *arguments):
        line = [sys.executable, "-B", self.standin / script, *map(str, arguments)]
        return subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout

    def _report(self, run_id, port):
        return self.folder / f"{run_id}.{port}.json"
