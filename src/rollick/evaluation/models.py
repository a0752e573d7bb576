"""Reading an ONNX file or a checkpoint as the model that Unity would play."""

from pathlib import Path

from rollick.core.specs import BehaviorSpec
from rollick.evaluation.play.players import Player, read_onnx


def is_checkpoint(path: Path) -> bool:
    return path.suffix.lower() == ".pt"


def read_player(path: Path, spec: BehaviorSpec | None = None) -> Player:
    """`spec` is that of the agents, for a checkpoint of ML-Agents, which does not hold its own."""
    if not is_checkpoint(path):
        return read_onnx(path)
    # These are imported late, since playing ONNX files need not wait for PyTorch.
    from rollick.checkpoints.policies import load_policy_for
    from rollick.nn.onnx.export import export

    return Player(str(path), export(load_policy_for(path, spec)))
