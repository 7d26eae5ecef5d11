"""Fetching a small Llama-style model from Hugging Face, and converting it for llama.cpp."""

import json
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
# More than it was trained for: Claude Code's prompts must fit.
CONTEXT = 32768


def converted_model(folder):
    """The GGUF file, which is made once."""
    target = folder / f"{REPO.partition('/')[2]}.gguf"
    if not target.exists():
        names = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
        *described, weights = (Path(hf_hub_download(REPO, name, cache_dir=folder / "hub")) for name in names)
        config, tokenizer, chat = (json.loads(path.read_bytes()) for path in described)
        writer = gguf.GGUFWriter(draft := target.with_suffix(".tmp"), "llama")
        _add_shape(writer, config)
        _add_vocabulary(writer, config, tokenizer, chat["chat_template"])
        _add_weights(writer, config, weights)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        draft.rename(target)
    return target


def _add_shape(writer, config):
    writer.add_context_length(CONTEXT)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(writer, config, tokenizer, template):
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens, special = (
        sorted(vocabulary, key=vocabulary.get),
        {each["content"] for each in tokenizer["added_tokens"]},
    )
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens]
    )
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(template)


def _add_weights(writer, config, path):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in _read_bfloat16(path):
        # llama.cpp pairs the dimensions of its rotary embedding in another order.
        if heads := rotated.get(name.split(".")[-2]):
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(tensor, kind), raw_dtype=kind)


def _read_bfloat16(path):
    """The tensors of a safetensors file. That library reads this type only with PyTorch."""
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__":
            first, last = entry["data_offsets"]
            halves = np.asarray(data[start + first : start + last]).view(np.uint16)
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
