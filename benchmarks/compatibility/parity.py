"""Does Rollick read configurations, checkpoints and recordings as mlagents 1.1.0 does?"""

import hashlib
import json
import subprocess
import sys

import numpy as np

from benchmarks.support.peers import Peers
from rollick.config.load import load
from rollick.core.model_file import open_session
from rollick.unity.demo import read_demo
from rollick.unity.demo_writer import write_demo

READ_CONFIGS = """
import json, sys
from mlagents.trainers.learn import parse_command_line
from mlagents.trainers.settings import TrainerSettings
def read(path):
    TrainerSettings.default_override = None  # Or one file's defaults reach the next.
    return parse_command_line([path]).as_dict()
print(json.dumps(list(map(read, sys.argv[1:]))))
"""
READ_DEMOS = """
import json, sys
import numpy as np
from mlagents.trainers.demo_loader import demo_to_buffer
from mlagents.trainers.trajectory import ObsUtil
for path in sys.argv[1:]:
    spec, buffer = demo_to_buffer(path, 1)
    seen = ObsUtil.from_buffer(buffer, len(spec.observation_specs))
    np.savez(path + ".npz", *map(np.array, seen))
"""
MEMORY = {"memory": {"sequence_length": 4, "memory_size": 16}}
SIGNALS = {"reward_signals": {"extrinsic": {}, "curiosity": {}, "rnd": {}}}
# The scene, the trainer, and settings of the network and of the behavior.
RUNS = [
    ("ball", "ppo", {}, {}),
    ("ball", "sac", {}, {}),
    (
        "ball",
        "ppo",
        {},
        {"hyperparameters": {"batch_size": 32, "buffer_size": 64, "shared_critic": True}},
    ),
    ("camera", "ppo", {}, {}),
    ("everything", "ppo", MEMORY | {"vis_encode_type": "resnet"}, SIGNALS),
    ("everything", "sac", MEMORY | {"vis_encode_type": "nature_cnn"}, {}),
    ("everything", "poca", MEMORY | {"vis_encode_type": "fully_connected"}, {}),
]


def differences(theirs, ours, path=""):
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key in theirs | ours:
            yield from differences(
                theirs.get(key, "absent"), ours.get(key, "absent"), f"{path}/{key}"
            )
    elif isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        for index, pair in enumerate(zip(theirs, ours, strict=True)):
            yield from differences(*pair, f"{path}/{index}")
    elif theirs != ours:
        yield f"{path}: {theirs} there, {ours} here"


def ask_reference(peers, script, *arguments):
    line = [peers.reference / "python", "-c", script, *arguments]
    return subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout


def configurations(peers, options):
    paths = sorted((peers.shared / "unity/configs").rglob("*.yaml"))
    theirs = json.loads(ask_reference(peers, READ_CONFIGS, *paths).splitlines()[-1])
    found = [
        f"{path.name}{difference}"
        for path, wanted in zip(paths, theirs, strict=True)
        for difference in differences(wanted, load(path).model_dump(mode="json"))
    ]
    print(f"{len(paths)} configurations, {len(found)} differences", *found, sep="\n  ")
    return not found


def deterministic_outputs(model):
    rng, session = np.random.default_rng(0), open_session(model.read_bytes())
    shapes = sorted((node.name, node.shape[1:]) for node in session.get_inputs())
    feed = {name: rng.random((32, *shape), np.float32) for name, shape in shapes}
    feed |= {name: np.ones_like(feed[name]) for name in feed.keys() & {"action_masks"}}
    names = sorted(
        x.name for x in session.get_outputs() if x.name.startswith(("deterministic", "recurrent"))
    )
    return dict(zip(names, session.run(names, feed), strict=True))


def digests(run):
    return {
        hashlib.sha256(path.read_bytes()).digest()
        for kind in ("pt", "onnx")
        for path in run.rglob(f"*.{kind}")
    }


def checkpoints(peers, options):
    """ML-Agents trains a little. Rollick resumes with nothing left to do, and exports its model."""
    good = True
    for index, (scene, trainer, network, more) in enumerate(RUNS):
        settings = {
            "trainer_type": trainer,
            "hyperparameters": {"batch_size": 32, "buffer_size": 64, "learning_rate": 1e-3},
            "network_settings": {"normalize": True, "hidden_units": 16} | network,
            "time_horizon": 8,
            "max_steps": 150,
        }
        arguments = (
            f"parity-{index}",
            {"default_settings": settings | more},
            ["--scene", scene],
        )
        run, _ = peers.train("mlagents", *arguments)
        (model,), before = list(run.glob("*.onnx")), digests(run)
        theirs = deterministic_outputs(model)
        peers.train("rollick", *arguments, "--resume")
        ours = deterministic_outputs(model)
        if trainer == "sac":  # ML-Agents leaves the tanh out, and so can leave the range -1..1.
            theirs["deterministic_continuous_actions"] = np.tanh(
                theirs["deterministic_continuous_actions"]
            )
        error, kept = (
            max(abs(theirs[name] - ours[name]).max() for name in theirs),
            before < digests(run),
        )
        print(
            f"{scene}, {trainer}, {[*network, *more]}: off by {error:.1e}; "
            f"its files are kept: {kept}",
            flush=True,
        )
        good &= error < 1e-5 and kept
    return good


def recordings(peers, options):
    """Unity's recordings, written again by Rollick, as ML-Agents reads them."""
    read = {
        peers.folder / path.name: read_demo(path).recording
        for path in (peers.shared / "unity/demos").glob("*.demo")
    }
    for path, recording in read.items():
        write_demo(path.open("wb"), recording)
    ask_reference(peers, READ_DEMOS, *read)
    errors = [
        abs(theirs - ours[:-1] / (255 if ours.dtype == np.uint8 else 1)).max()
        for path, recording in read.items()
        for theirs, ours in zip(
            np.load(f"{path}.npz").values(), recording.observations, strict=True
        )
    ]
    print(f"{len(read)} recordings: largest difference {max(errors):.1e}")
    return max(errors) < 1e-6


def main():
    checks = {check.__name__: check for check in (configurations, checkpoints, recordings)}
    parser = Peers.parser(__doc__)
    parser.add_argument("checks", nargs="*", default=list(checks), help=", ".join(checks))
    options = parser.parse_args()
    peers = Peers(options)
    outcomes = [checks[name](peers, options) for name in options.checks]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
