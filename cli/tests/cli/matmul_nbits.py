"""Saves some inputs of MatMulNBits, each with the weights that onnxruntime finds in them.

Prints the name of each file: the bits, the block size, the scales' type and whether there are zero
points.
"""

import itertools

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from safetensors.numpy import save_file

# The last block is partial, and a row has an odd number of zero points.
N, K = 11, 144

onnxruntime.disable_telemetry_events()
rng = np.random.default_rng(1)
for case in itertools.product([4, 8], [32, 64], ["float32", "float16"], [False, True]):
    bits, block, dtype, has_zeros = case
    blocks = -(-K // block)
    zero_bytes = -(-blocks * bits // 8) if has_zeros else 0
    inputs = {
        "B": rng.integers(0, 256, (N, blocks, block * bits // 8), np.uint8),
        # With so few bits, f16 holds each weight exactly.
        "scales": (rng.integers(-7, 8, (N, blocks)) / 64).astype(dtype),
        "zero_points": rng.integers(0, 256, (N, zero_bytes), np.uint8),
    }
    given = [numpy_helper.from_array(array, name) for name, array in inputs.items() if array.size]
    names = ["A", *(tensor.name for tensor in given)]
    sizes = dict(K=K, N=N, bits=bits, block_size=block)
    node = helper.make_node("MatMulNBits", names, ["Y"], domain="com.microsoft", **sizes)
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    a, y = ([helper.make_tensor_value_info(name, element, None)] for name in "AY")
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "product", a, y, given)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    [weights] = session.run(None, {"A": np.eye(K, dtype=dtype)})

    name = " ".join(map(str, case))
    save_file({**inputs, "weights": weights.T.copy()}, name)
    print(name)
