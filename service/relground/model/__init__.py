"""The bundle format, and running its graphs on ONNX Runtime."""
