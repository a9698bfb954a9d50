"""A real embedding model behind llama.cpp's server."""

import json

import gguf
from safetensors.numpy import load_file

import llama_server

NAME = "sentence-transformers/all-MiniLM-L6-v2"


def _add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    special = {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = gguf.TokenType
    writer.add_tokenizer_model("bert")
    # The hub marks the pieces that continue a word, and llama.cpp those that start one.
    writer.add_token_list(
        [it if it in special else it[2:] if it.startswith("##") else f"▁{it}" for it in tokens]
    )
    writer.add_token_types([kinds.CONTROL if it in special else kinds.NORMAL for it in tokens])
    writer.add_token_type_count(2)


def _convert(folder, path):
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "bert")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    _add_vocabulary(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, weights in load_file(folder / "model.safetensors").items():
        if name.startswith("pooler.") or name.endswith("position_ids"):
            continue
        is_large = weights.ndim > 1 and "position" not in name and "token_type" not in name
        writer.add_tensor(
            names.get_name(name, [".weight", ".bias"]),
            weights.astype("float16" if is_large else "float32"),
        )
    return writer


def serve():
    """Gives the server's base URL. It refuses a text of over 512 tokens."""
    return llama_server.serve(NAME, _convert, ["--embeddings"])
