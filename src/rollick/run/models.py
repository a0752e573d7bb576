"""Loading an ONNX file or a checkpoint as the model that Unity would play."""

from pathlib import Path

from rollick.core.model_file import embed_weights, read_model
from rollick.core.specs import BehaviorSpec
from rollick.evaluation.players import model_from_bytes
from rollick.sdk.model import Model


def is_checkpoint(path: Path) -> bool:
    return path.suffix.lower() == ".pt"


def load_model(path: Path, spec: BehaviorSpec | None = None) -> Model:
    """`spec` is that of the agents, for a checkpoint of ML-Agents, which does not hold its own."""
    return model_from_bytes(model_bytes(path, spec), path) if is_checkpoint(path) else Model(path)


def model_bytes(path: Path, spec: BehaviorSpec | None = None) -> bytes:
    """Give one ONNX file that holds all of the weights."""
    if not is_checkpoint(path):
        embed_weights(model := read_model(path), path)
        return bytes(model.SerializeToString())
    # These are imported late, since playing ONNX files need not wait for PyTorch.
    from rollick.nn.export import export
    from rollick.run.exporting import load_policy_for

    return export(load_policy_for(path, spec))
