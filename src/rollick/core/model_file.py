"""ONNX files: the messages of `model_file.proto`, and ONNX Runtime's sessions for them."""

from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from rollick.core.errors import ModelError
from rollick.core.schemas import Message, messages_beside

Model: Message = messages_beside(__file__)["rollick.Model"]


def read_model(path: Path) -> Message:
    try:
        return Model.FromString(path.read_bytes())
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from error
    except DecodeError as error:
        raise ModelError(f"{path} is not an ONNX model of Rollick or ML-Agents.") from error


def open_session(model: bytes) -> Any:
    """Open a quiet session of ONNX Runtime, on one thread of the CPU."""
    import onnxruntime

    # Its older builds for Windows ignore the variable that `rollick/__init__.py` sets.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
