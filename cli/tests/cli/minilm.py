"""Usage: minilm.py MODEL LAYER TILEWRIGHT...

Prints how far `tilewright run` is from NumPy in float64 on one linear layer of a model: the largest
error of any element, over the largest element. The inputs are some of the model's own embeddings.
"""

import subprocess
import sys

import numpy as np
from safetensors.numpy import load_file

model, layer, *command = sys.argv[1:]
tensors = load_file(model)
weight, bias = tensors[f"{layer}.weight"], tensors[f"{layer}.bias"]
embeddings = tensors["embeddings.word_embeddings.weight"][2000:]
x = embeddings.reshape(-1)[: 77 * weight.shape[1]].reshape(77, -1)
np.save("x.npy", x)

inputs = ["@x.npy", f"@{model}:{layer}.weight", f"@{model}:{layer}.bias"]
subprocess.run([*command, "--input", *inputs, "--output", "@y.npy"], check=True)

found = np.load("y.npy")
expected = x.astype(np.float64) @ weight.T + bias
assert (found.shape, found.dtype) == (expected.shape, np.float32)
print(np.abs(found - expected).max() / np.abs(expected).max())
