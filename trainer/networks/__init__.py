"""The networks, and their export to ONNX."""
