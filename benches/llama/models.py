"""Writes GGUF files of the Llama family: SmolLM2 itself, and a larger model with random weights."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray

Config = dict[str, Any]
Tensor = tuple[str, NDArray[np.float32]]

# The shape of TinyLlama.
BILLION = {
    "hidden_size": 2048,
    "intermediate_size": 5632,
    "num_hidden_layers": 22,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
}


def write(path: Path, folder: Path, config: Config, tensors: Iterable[Tensor]) -> None:
    """Writes matrices as bf16, with the tokenizer of the SmolLM2 that is in `folder`."""
    writer = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = [gguf.TokenType.NORMAL, gguf.TokenType.CONTROL]
    writer.add_token_types([kinds[token in special] for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])

    for name, numbers in tensors:
        kind = gguf.GGMLQuantizationType["BF16" if numbers.ndim > 1 else "F32"]
        writer.add_tensor(name, gguf.quantize(numbers, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def config_of(folder: Path) -> Config:
    return dict(json.loads((folder / "config.json").read_bytes()))


def smollm2(path: Path, folder: Path) -> None:
    config = config_of(folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    pairs = config["hidden_size"] // config["num_attention_heads"] // 2

    def tensors() -> Iterator[Tensor]:
        for name, stored in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
            bits = np.frombuffer(stored["data"], "<u2").astype(np.uint32) << 16
            numbers = bits.view(np.float32).reshape(stored["shape"])
            # llama.cpp rotates neighbours, where the model rotates the two halves of a head.
            if "q_proj" in name or "k_proj" in name:
                numbers = numbers.reshape(-1, 2, pairs, numbers.shape[1]).swapaxes(1, 2)
            yield names.get_name(name, try_suffixes=[".weight"]), numbers.reshape(stored["shape"])

    write(path, folder, config, tensors())


def billion(path: Path, folder: Path) -> None:
    config, generator = config_of(folder) | BILLION, np.random.default_rng(0)
    width, inner, words = config["hidden_size"], config["intermediate_size"], config["vocab_size"]
    keys = width // config["num_attention_heads"] * config["num_key_value_heads"]
    shapes = {"token_embd": [words, width], "output_norm": [width], "output": [words, width]}
    layer = {"attn_norm": [width], "attn_q": [width, width], "attn_k": [keys, width]}
    layer |= {"attn_v": [keys, width], "attn_output": [width, width], "ffn_norm": [width]}
    layer |= {"ffn_gate": [inner, width], "ffn_up": [inner, width], "ffn_down": [width, inner]}
    for index in range(config["num_hidden_layers"]):
        shapes |= {f"blk.{index}.{name}": shape for name, shape in layer.items()}

    def tensors() -> Iterator[Tensor]:
        for name, shape in shapes.items():
            numbers = generator.standard_normal(shape, np.float32)
            yield f"{name}.weight", numbers * np.float32(0.02 if len(shape) > 1 else 1)

    write(path, folder, config, tensors())


if __name__ == "__main__":
    smollm2(Path(sys.argv[1]), Path(sys.argv[2]))
