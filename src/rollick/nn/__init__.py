"""Network parts. Each has its `forward` and, beside it, an `emit` that writes the same in ONNX."""
