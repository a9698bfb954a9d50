"""A BERT model of the Hugging Face hub behind OpenAI's `/v1/embeddings`, on loopback.

It runs on CTranslate2 with 8-bit weights, which is several times quicker here than llama.cpp.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2 import specs
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer, Truncation

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
_TOKENS_MAX = 256


def _spec_of(folder: Path) -> Any:
    config = json.loads((folder / "config.json").read_text())
    stored = load_file(folder / "model.safetensors")
    weights = {name.removeprefix("bert."): it for name, it in stored.items()}

    def linear(spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([weights[f"{it}.weight"] for it in names])
        spec.bias = np.concatenate([weights[f"{it}.bias"] for it in names])

    def norm(spec: Any, name: str) -> None:
        spec.gamma = weights[f"{name}.LayerNorm.weight"]
        spec.beta = weights[f"{name}.LayerNorm.bias"]

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=specs.common_spec.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    encoder.embeddings[1].weight = weights["embeddings.token_type_embeddings.weight"]
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"]
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        at = f"encoder.layer.{number}"
        heads = [f"{at}.attention.self.{it}" for it in ("query", "key", "value")]
        linear(layer.self_attention.linear[0], *heads)
        linear(layer.self_attention.linear[1], f"{at}.attention.output.dense")
        norm(layer.self_attention.layer_norm, f"{at}.attention.output")
        linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{at}.output.dense")
        norm(layer.ffn.layer_norm, f"{at}.output")
    spec = specs.TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    # It is given the tokens' numbers, so their names don't matter.
    spec.register_vocabulary([str(it) for it in range(config["vocab_size"])])
    spec.config.unk_token = "0"
    return spec


class Model:
    def __init__(self, name: str):
        patterns = ["config.json", "tokenizer.json", "model.safetensors"]
        folder = Path(snapshot_download(name, allow_patterns=patterns))
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        spec = _spec_of(folder)
        spec.validate()
        spec.optimize("int8")
        with tempfile.TemporaryDirectory() as converted:
            spec.save(converted)
            self.encoder = ctranslate2.Encoder(converted, inter_threads=2, intra_threads=1)

    def embed(self, text: str) -> list[float]:
        ids = self.tokenizer.encode(text, padding=None, truncation=Truncation(_TOKENS_MAX)).ids
        states = self.encoder.forward_batch([ids]).last_hidden_state
        numbers: list[float] = np.array(states)[0].mean(axis=0).tolist()
        return numbers


def _run(model: Model) -> None:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            data = [{"index": i, "embedding": model.embed(it)} for i, it in enumerate(texts)]
            body = json.dumps({"data": data}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()


@contextlib.contextmanager
def serve(name: str) -> Iterator[str]:
    """Gives the base URL of a server in a process of its own."""
    with subprocess.Popen([sys.executable, __file__, name], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.kill()


if __name__ == "__main__":
    _run(Model(sys.argv[1]))
