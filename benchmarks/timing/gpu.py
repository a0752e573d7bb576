"""Does the whole GPU path work, and how fast is it beside the CPU?

It runs the tests that need a GPU. Then it trains some games on each device, with `auto` and with
PPO at Unity's sizes, and prints the learner's time for a game step.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import rollick

TESTS = Path(__file__).resolve().parents[2] / "tests/learn/compute/test_devices.py"
LARGE = {
    "hyperparameters": {"batch_size": 2048, "buffer_size": 20480},
    "network_settings": {"hidden_units": 512, "num_layers": 3, "normalize": True},
}
SMALL = {"hyperparameters": {"batch_size": 64, "buffer_size": 1024}}
AUTO = {"trainer_type": "auto"}
WORK = [
    ("Crawler", "PPO", LARGE, 83_000),
    ("Crawler", "auto", AUTO, 20_000),
    ("GridWorld", "PPO", SMALL, 12_000),
    ("GridWorld", "auto", AUTO, 20_000),
    ("FoodCollector", "auto, at an effort of 16", AUTO | {"effort": 16}, 6000),
    ("Match3VisualObs", "auto, at an effort of 16", AUTO | {"effort": 16}, 6000),
]


def milliseconds_a_step(game, settings, steps, device):
    with tempfile.TemporaryDirectory() as folder:
        config = {"default_settings": settings | {"max_steps": steps}}
        flags = {"torch_device": device, "no_overlap": True, "results_dir": folder, "seed": 1}
        run = rollick.train(config, env=game, quiet=True, **flags)
        timers = json.loads((run.folder / "run_logs/timers.json").read_text())
    return 1000 * timers["children"]["learning"]["total"] / steps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--length", type=float, default=1, help="multiplies the steps")
    options = parser.parse_args()
    if options.device.startswith("cuda"):
        subprocess.run([sys.executable, "-m", "pytest", "-q", "-n4", TESTS], check=True)
    milliseconds_a_step("GridWorld", AUTO, 2000, options.device)  # This loads its libraries.
    print(f"| Game | Trainer | ms a step on the CPU | On {options.device} | Ratio |")
    print("|---" * 5 + "|")
    for game, trainer, settings, steps in WORK:
        work = (game, settings, round(options.length * steps))
        cpu, gpu = (milliseconds_a_step(*work, device) for device in ("cpu", options.device))
        print(f"| {game} | {trainer} | {cpu:.3f} | {gpu:.3f} | {cpu / gpu:.1f} |", flush=True)


if __name__ == "__main__":
    main()
