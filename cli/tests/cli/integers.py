"""Usage: integers.py TILEWRIGHT MODEL.onnx

Runs MiniLM in int8 with onnxruntime, and gives `tilewright matmul` the inputs of each MatMulInteger.
"""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime

model = onnx.load(sys.argv[2])
nodes = [node for node in model.graph.node if node.op_type == "MatMulInteger"]
assert len(nodes) == 36
values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
wanted = sorted({name for node in nodes for name in [*node.input, *node.output]} - set(values))
model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in wanted)
ids = np.random.default_rng(0).integers(1000, 30000, (2, 9))
feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
values.update(zip(wanted, onnxruntime.InferenceSession(model.SerializeToString()).run(wanted, feed)))

for number, node in enumerate(nodes):
    for name, value in zip(["a", "b", "a-zero", "b-zero"], node.input):
        np.save(name, values[value])
    options = "--a-zero-point=@a-zero.npy --b-zero-point=@b-zero.npy --output=@c.npy".split()
    subprocess.run([sys.argv[1], "matmul", "@a.npy", "@b.npy", *options, *["--prepack"][: number % 5]], check=True)
    np.testing.assert_array_equal(np.load("c.npy"), values[node.output[0]], node.name, strict=True)
