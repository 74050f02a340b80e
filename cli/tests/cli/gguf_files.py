"""Usage: gguf_files.py MODEL TILEWRIGHT

Fails unless the program reads what the gguf package writes, quantizes as that package does, and
writes packed files that can be read from their description in the docs.
"""

import json
import os
import subprocess
import sys

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.testing import assert_array_equal
from safetensors import safe_open
from safetensors.numpy import save_file

model, tilewright = sys.argv[1:]
with safe_open(model, "numpy") as tensors:
    w = tensors.get_tensor("encoder.layer.0.intermediate.dense.weight")[:45]
    x = tensors.get_slice("embeddings.word_embeddings.weight")[2000:2014].reshape(2, 7, -1)
np.save("x.npy", x)


def write(path, tensors, **options):
    writer = gguf.GGUFWriter(path, "test", **options)
    # The writer would state it in the first part alone.
    if "split_max_tensors" not in options:
        writer.add_custom_alignment(128)
    writer.add_array("nested", [["a", "bc"], ["d"]])
    for kind in "uint8 int8 uint16 int16 uint32 int32 uint64 int64 float32 float64 bool".split():
        getattr(writer, f"add_{kind}")(kind, 1)
    for name, (data, kind) in tensors.items():
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run(*arguments):
    subprocess.run([tilewright, *arguments, "--output", "@out.npy"], check=True)
    return np.load("out.npy")


def value(reference, element):
    ty = f"tensor<?x?x{element}>"
    with open("same.mlir", "w") as file:
        file.write(f"func.func @same(%x: {ty}) -> {ty} {{ return %x : {ty} }}")
    return run("run", "same.mlir", "--input", reference)


def pack(*arguments):
    subprocess.run([tilewright, "pack", "--quiet", *arguments], check=True)


def refusal(*arguments):
    ended = subprocess.run([tilewright, *arguments], capture_output=True, text=True)
    assert ended.returncode == 1, ended
    return ended.stderr


def packed_bytes(path, name):
    with safe_open(path, "numpy") as file:
        return file.get_tensor(name), json.loads(file.metadata()[f"tilewright.layout.{name}"])


def decode(path, name):
    data, layout = packed_bytes(path, name)
    (n, k), (n0, k0) = layout["shape"], layout["tile"]
    assert data[:8].tobytes() == b"twpackd1"
    assert list(data[16:48].view("<u8")) == [k, n, n0, k0]
    panels = data[64:].reshape(-(-n // n0), -1)
    if "element" in layout:
        tiles = gguf.dequantize(panels, Type[layout["element"]]).reshape(len(panels), -1, n0, k0)
    else:
        groups = panels.reshape(len(panels), k // layout["group"], -1)
        start = 2 * n0 * (1 if layout["offset"] == "none" else 2)
        factors = groups[..., :start].view("<f2").reshape(*groups.shape[:2], -1, n0, 1)
        codes = groups[..., start:].reshape(*groups.shape[:2], -1, n0, k0)
        if layout["bits"] == 4:
            codes = np.stack([codes & 15, codes >> 4], 3).reshape(*groups.shape[:2], -1, n0, k0)
        else:
            codes = codes ^ 0x80
        if layout["offset"] == "none":
            tiles = factors * (codes.astype(np.float32) - 2 ** (layout["bits"] - 1))
        else:
            tiles = factors[:, :, :1] * codes.astype(np.float32) + factors[:, :, 1:]
        tiles = tiles.reshape(len(panels), -1, n0, k0)
    return tiles.swapaxes(1, 2).reshape(len(panels) * n0, -1)[:n, :k]


KINDS = [Type.Q4_0, Type.Q4_1, Type.Q8_0, Type.F32, Type.F16, Type.BF16]
floats = {kind.name: (gguf.quantize(w, kind), kind) for kind in KINDS}
numbers = {f"i{bits}": (w * 500).astype(f"i{bits // 8}") for bits in [8, 16, 32, 64]}
numbers |= {f"f{bits}": w.astype(f"f{bits // 8}") for bits in [16, 32, 64]}
plain = {name: (data, None) for name, data in numbers.items()}
write("m.gguf", floats | plain)
write("big.gguf", floats | plain, endianess=gguf.GGUFEndian.BIG)
pack("m.gguf", "-o", "packed")

for name, data in numbers.items():
    for file in ["m.gguf", "big.gguf", "packed"]:
        assert_array_equal(value(f"@{file}:{name}", name), data, strict=True)
for name in ["Q4_0", "BF16"]:
    assert f"big-endian {name}" in refusal("matmul", "@x.npy", f"@big.gguf:{name}")

write("split.gguf", plain, split_max_tensors=3)
for part in [1, 3]:
    pack(f"split-0000{part}-of-00003.gguf", "-o", "joined")
    for name, data in numbers.items():
        assert_array_equal(value(f"@joined:{name}", name), data, strict=True)
os.remove("split-00002-of-00003.gguf")
assert "00002-of-00003.gguf is missing" in refusal("pack", "split-00001-of-00003.gguf", "-o", "never")
assert_array_equal(value("@split-00001-of-00003.gguf:i8", "i8"), numbers["i8"])

for name, (data, kind) in floats.items():
    weights = gguf.dequantize(data, kind)
    assert_array_equal(value(f"@m.gguf:{name}", "f32" if "Q" in name else name.lower()), weights)
    assert_array_equal(decode("packed", name), weights)
    found = run("matmul", "@x.npy", f"@m.gguf:{name}", "--transpose-b")
    expected = x.astype(np.float64) @ weights.T
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    print(f"{name}: {error:.1e}")
    assert error < (0.01 if "Q" in name else 1e-6)
    options = ["--transpose-b", "--prepack", *(["--cpu=none"] if "Q" in name else [])]
    assert_array_equal(run("matmul", "@x.npy", f"@packed:{name}", *options), found, strict=True)

save_file({"w": w}, "w.safetensors")
for option, name in [("q4", "Q4_0"), ("q8", "Q8_0")]:
    pack("w.safetensors", "--quantize", option, "-o", option)
    assert_array_equal(packed_bytes(option, "w")[0], packed_bytes("packed", name)[0])

others = [kind for kind in Type if kind not in KINDS and gguf.GGML_QUANT_SIZES[kind][0] > 1]
blocks = {kind.name: (np.ones((1, gguf.GGML_QUANT_SIZES[kind][1]), "u1"), kind) for kind in others}
write("others.gguf", blocks)
command = [tilewright, "pack", "others.gguf", "-qo", "copied"]
warnings = subprocess.run(command, check=True, capture_output=True, text=True).stderr
for name, (data, _) in blocks.items():
    assert f"GGUF type {name};" in warnings
    for file in ["others.gguf", "copied"]:
        assert f"GGUF type {name};" in refusal("matmul", "@x.npy", f"@{file}:{name}")
    with safe_open("copied", "numpy") as file:
        assert_array_equal(file.get_tensor(name)[: data.size], data[0])
