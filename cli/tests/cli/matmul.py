"""Usage: matmul.py MODEL TILEWRIGHT

Fails unless `tilewright matmul` agrees with NumPy on shapes of every kind, and on a model's weights.
"""

import subprocess
import sys

import numpy as np
from safetensors.numpy import load_file

model, tilewright = sys.argv[1:]


def matmul(a, b, *options):
    np.save("a.npy", a)
    command = [tilewright, "matmul", "@a.npy", b, "--output", "@c.npy", *options]
    subprocess.run(command, check=True)
    return np.load("c.npy")


SHAPES = [
    ((5,), (5,)),
    ((5,), (2, 5, 3)),
    ((2, 4, 5), (5,)),
    ((2, 3, 4, 5), (2, 3, 5, 6)),
    ((2, 3, 4, 5), (5, 6)),
    ((2, 1, 4, 5), (3, 5, 6)),
    ((3, 1, 2, 1, 5), (3, 4, 1, 5, 1)),
    ((2, 4, 0), (3, 1, 0, 6)),
    ((0, 4, 5), (1, 5, 6)),
]
rng = np.random.default_rng(1)
for shapes in SHAPES:
    for dtype, sums in [(np.int8, np.int32), (np.float32, np.float32)]:
        a, b = (rng.integers(-128, 128, shape).astype(dtype) for shape in shapes)
        expected = a.astype(sums) @ b.astype(sums)
        transposed = b.swapaxes(-1, -2) if b.ndim > 1 else b
        for stored, options in [(b, []), (transposed, ["--transpose-b", "--prepack"])]:
            np.save("b.npy", stored)
            found = matmul(a, "@b.npy", *options)
            np.testing.assert_array_equal(found, expected, strict=True)

tensors = load_file(model)
name = "encoder.layer.0.intermediate.dense.weight"
x = tensors["embeddings.word_embeddings.weight"][2000:2077]
expected = x.astype(np.float64) @ tensors[name].T
weight = [f"@{model}:{name}", "--transpose-b"]
found = matmul(x, *weight, "--threads=1")
np.testing.assert_allclose(found, expected, rtol=0, atol=5e-6 * np.abs(expected).max())
np.testing.assert_array_equal(matmul(x, *weight, "--threads=3", "--prepack"), found)
np.testing.assert_array_equal(matmul(x[5], *weight), found[5])
