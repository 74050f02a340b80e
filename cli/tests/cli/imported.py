"""Usage: imported.py MODEL.onnx

Imports MiniLM with IREE, as fixed.mlir for 12 tokens and as dynamic.mlir for any number. Saves a batch of
arguments for each, and onnxruntime's result.
"""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime

model = onnx.load(sys.argv[1])
session = onnxruntime.InferenceSession(sys.argv[1])
for name, shape in [("dynamic", (2, 5)), ("fixed", (1, 12))]:
    if name == "fixed":
        for value in [*model.graph.input, *model.graph.output]:
            batch, tokens, *_ = value.type.tensor_type.shape.dim
            batch.dim_value, tokens.dim_value = shape
    model.graph.name = "f"
    onnx.save(model, "model.onnx")
    subprocess.run("iree-import-onnx model.onnx --opset-version=17 -o torch.mlirbc".split(), check=True)
    flags = ["--compile-to=input", "--iree-torch-emit-async-entry-points=false"]
    subprocess.run(["iree-compile", "torch.mlirbc", *flags, "-o", f"{name}.mlir"], check=True)

    ids = np.random.default_rng(0).integers(1000, 30000, shape)
    mask = np.ones_like(ids)
    mask[0, -1] = 0
    inputs = [ids, mask, np.zeros_like(ids)]
    for number, array in enumerate(inputs):
        array.tofile(f"{name}-arg{number}")
    feed = {value.name: array for value, array in zip(model.graph.input, inputs)}
    session.run(None, feed)[0].tofile(f"{name}-expected")
