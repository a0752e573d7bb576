"""Writing a policy as the ONNX file that Unity loads."""
