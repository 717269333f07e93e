"""Writes SmolLM2-135M-Instruct (Hugging Face, Apache 2.0) as a GGUF file for llama.cpp. Usage: make-model.py FILE"""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import snapshot_download
from safetensors import deserialize

# Four times what it was trained on. Only prefill is measured, and nobody reads what it says.
CONTEXT = 32768

source = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.safetensors"]))
config = json.loads((source / "config.json").read_text())
tokenizer = json.loads((source / "tokenizer.json").read_text())

writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_context_length(CONTEXT)
writer.add_embedding_length(config["hidden_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
for name, stored in deserialize((source / "model.safetensors").read_bytes()):
    # A bfloat16 is the upper half of a float32.
    weights = (numpy.frombuffer(stored["data"], "<u2").astype("<u4") << 16).view("<f4").reshape(stored["shape"])
    if heads := rotated.get(name.split(".")[-2]):
        # llama.cpp rotates neighbouring rows, where the original pairs the two halves of a head.
        weights = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights if weights.ndim == 1 else weights.astype("<f2"))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
