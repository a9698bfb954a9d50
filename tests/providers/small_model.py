"""A real chat model behind llama.cpp's OpenAI-compatible server, on loopback."""

import json

import gguf
import ml_dtypes  # noqa: F401  (It teaches NumPy the weights' type.)
from safetensors.numpy import load_file

import llama_server

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def _add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if it in special else kinds.NORMAL for it in tokens])
    # This adds the merges, the special tokens' ids and the chat template.
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def _convert(folder, path):
    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_vocabulary(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in load_file(folder / "model.safetensors").items():
        # Rotary embeddings pair a head's two halves there, and neighbouring rows here.
        if count := heads.get(name.split(".")[-2]):
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        kind = "float16" if weights.ndim > 1 else "float32"
        writer.add_tensor(names.get_name(name, [".weight"]), weights.astype(kind))
    return writer


def serve():
    """Gives the server's base URL."""
    flags = ["--ctx-size", "8192", "--temp", "0", "--repeat-penalty", "1.1"]
    return llama_server.serve(NAME, _convert, flags)
