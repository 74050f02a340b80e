"""Usage: mlp.py MODEL

Appends a model's first feed-forward weights to mlp.mlir. Saves some of its embeddings as the raw
input arg0, and NumPy's result for them, in float64, as expected.
"""

import sys

import numpy as np
from safetensors.numpy import load_file

tensors = load_file(sys.argv[1])
w1, b1, w2, b2 = (
    tensors[f"encoder.layer.0.{layer}.dense.{part}"]
    for layer in ("intermediate", "output")
    for part in ("weight", "bias")
)
blobs = ", ".join(
    f'{name}: "0x04000000{array.tobytes().hex()}"'
    for name, array in {"w1": w1, "b1": b1, "w2": w2, "b2": b2}.items()
)
with open("mlp.mlir", "a") as file:
    file.write("{-# dialect_resources: { builtin: { " + blobs + " } } #-}\n")

x = tensors["embeddings.word_embeddings.weight"][2000:2077]
x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
x.tofile("arg0")
hidden = np.maximum(x.astype(np.float64) @ w1.T + b1, 0)
assert 0.01 < (hidden > 0).mean() < 0.99
(hidden @ w2.T + b2).tofile("expected")
