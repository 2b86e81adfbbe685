"""Runs the networks: ONNX Runtime on CPUs, torch on CUDA, in batches shared by all streams."""
