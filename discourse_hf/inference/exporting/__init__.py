"""This package converts models to ONNX, both for `discourse-hf export` and for `--fast`."""
