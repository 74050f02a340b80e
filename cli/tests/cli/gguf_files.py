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


def stored_codes(tiles, bits):
    """The steps in some bundles, whose tiles run along the axis before the last two."""
    t = np.moveaxis(tiles.reshape(*tiles.shape[:-3], -1, BUNDLES[bits], *tiles.shape[-2:]), -3, 0)
    if bits == 4:
        steps = [t[0] & 15, t[0] >> 4]
    elif bits == 5:
        steps = [*(t & 31), t[0] >> 5 | (t[3] >> 5 & 3) << 3, t[1] >> 5 | (t[4] >> 5 & 3) << 3]
        steps += [t[2] >> 5 | t[3] >> 7 << 3 | t[4] >> 7 << 4]
    elif bits == 6:
        steps = [*(t & 63), t[0] >> 6 | t[1] >> 6 << 2 | t[2] >> 6 << 4]
    else:
        steps = [t[0] ^ 0x80]
    return np.stack(steps, -3).reshape(*tiles.shape[:-3], -1, *tiles.shape[-2:])


def decode(path, name):
    data, layout = packed_bytes(path, name)
    (*rows, k), (n0, k0) = layout["shape"], layout["tile"]
    n = np.prod(rows)
    assert data[:8].tobytes() == (b"twpackd2" if "format" in layout else b"twpackd1")
    assert list(data[16:48].view("<u8")) == [k, n, n0, k0]
    panels = data[64:].reshape(-(-n // n0), -1)
    if "element" in layout:
        tiles = gguf.dequantize(panels, Type[layout["element"]])
    else:
        general = layout.get("bits"), 32, layout.get("group"), layout.get("offset") != "none", None
        bits, run, group, has_minimum, table = NAMED.get(layout.get("format"), general)
        groups, count = panels.reshape(len(panels), k // group, -1), 1 + has_minimum
        if layout.get("format") == "MXFP4":
            start, factors = n0, np.ldexp(np.float32(1), groups[..., :n0].astype(int) - 128)
        else:
            start = 2 * n0 * count
            factors = groups[..., :start].view("<f2").astype(np.float32)
        factors = factors.reshape(*groups.shape[:2], 1, count, n0, 1)
        runs, end = groups[..., start:].reshape(*groups.shape[:2], group // run, -1), n0 * run * bits // 8
        if runs.shape[-1] > end:
            factors = factors * runs[..., end:].view("i1").reshape(*runs.shape[:3], count, n0, 1)
        codes = stored_codes(runs[..., :end].reshape(*runs.shape[:3], -1, n0, k0), bits)
        integers = np.float32(table)[codes] if table else np.float32(codes) - (0 if has_minimum else 2 ** (bits - 1))
        tiles = factors[..., :1, :, :] * integers + (factors[..., 1:, :, :] if has_minimum else 0)
    tiles = tiles.reshape(len(panels), -1, n0, k0)
    return tiles.swapaxes(1, 2).reshape(len(panels) * n0, -1)[:n, :k].reshape(*rows, k)


BUNDLES = {4: 1, 5: 5, 6: 3, 8: 1}
# The bits, the run, the group, whether there is a minimum, and any table.
NAMED = {
    "Q5_0": (5, 32, 32, False, None),
    "Q5_1": (5, 32, 32, True, None),
    "Q4_K": (4, 32, 256, True, None),
    "Q5_K": (5, 32, 256, True, None),
    "Q6_K": (6, 16, 256, False, None),
    "IQ4_NL": (4, 32, 32, False, gguf.quants.IQ4_NL.kvalues),
    "IQ4_XS": (4, 32, 256, False, gguf.quants.IQ4_NL.kvalues),
    "MXFP4": (4, 32, 32, False, gguf.quants.MXFP4.kvalues),
}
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


def version(path):
    with safe_open(path, "numpy") as file:
        return file.metadata()["tilewright.version"]


def random_blocks(kind, rows):
    """Any bytes, but for the exponents that would make a weight infinite or a product overflow."""
    size, length = gguf.GGML_QUANT_SIZES[kind]
    blocks = generator.integers(0, 256, (*rows, 512 // size, length), "u1")
    if kind == Type.MXFP4:
        blocks[..., 0] = generator.choice([0, 1, 2, 120, 127, 128, 140], blocks.shape[:-1])
    else:
        blocks[..., [-1] if kind == Type.Q6_K else [1, 3] if NAMED[kind.name][3] else [1]] &= 0xBF
    return blocks.reshape(*rows, -1), kind


generator = np.random.default_rng(0)
named = {name: random_blocks(Type[name], [256]) for name in NAMED}
named["experts"] = random_blocks(Type.Q4_K, [2, 21])
write("named.gguf", named)
pack("named.gguf", "-o", "named")
pack("named.gguf", "--target=aarch64-linux-gnu", "--cpu=dotprod,i8mm", "-o", "foreign")
assert (version("packed"), version("named")) == ("1", "2")
x = generator.standard_normal((2, 7, 512), np.float32)
np.save("x.npy", x)
for name, (data, kind) in named.items():
    weights = gguf.dequantize(data, kind)
    for file in ["named", "foreign"]:
        assert_array_equal(decode(file, name), weights, strict=True)
    found = run("matmul", "@x.npy", f"@named.gguf:{name}", "--transpose-b")
    expected = x.astype(np.float64) @ weights.swapaxes(-1, -2)
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    print(f"{name}: {error:.1e}")
    assert error < 0.01
    for file, options in [("named", []), ("foreign", ["--cpu=none"])]:
        assert_array_equal(run("matmul", "@x.npy", f"@{file}:{name}", "--transpose-b", *options), found)
    if name in NAMED:
        assert_array_equal(value(f"@named.gguf:{name}", "f32").view("u4"), weights.view("u4"))
        assert packed_bytes("named", name)[0].size <= 1.05 * data.size

others = [it for it in Type if it not in KINDS and it.name not in NAMED and gguf.GGML_QUANT_SIZES[it][0] > 1]
blocks = {kind.name: (np.ones((1, gguf.GGML_QUANT_SIZES[kind][1]), "u1"), kind) for kind in others}
write("others.gguf", blocks)
command = [tilewright, "pack", "others.gguf", "-qo", "copied"]
warnings = subprocess.run(command, check=True, capture_output=True, text=True).stderr
for name, (data, _) in blocks.items():
    assert f"GGUF type {name};" in warnings
    for file in ["others.gguf", "copied"]:
        assert f"GGUF type {name};" in refusal("matmul", "@x.npy", f"@{file}:{name}")
    with safe_open("copied", "numpy") as file:
        # The package counts the two f16 of a Q8_1 block as f32.
        assert_array_equal(file.get_tensor(name), data[0][: 36 if name == "Q8_1" else None])
