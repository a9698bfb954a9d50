"""llama.cpp's OpenAI-compatible server on loopback, with a model from the Hugging Face hub."""

import contextlib
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

from huggingface_hub import snapshot_download


def _model_file(name, convert):
    """The hub's copy is in safetensors, and the server reads only GGUF."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ctxvc")
    path = cache / f"{name.partition('/')[2]}.gguf"
    if not path.exists():
        patterns = ["config.json", "tok*.json", "model.safetensors"]
        part = path.with_suffix(".part")
        writer = convert(Path(snapshot_download(name, allow_patterns=patterns)), part)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        part.rename(path)
    return path


def _is_ready(url):
    try:
        with urllib.request.urlopen(url):
            return True
    except OSError:
        return False


@contextlib.contextmanager
def serve(name, convert, flags):
    """Gives the base URL. `convert(folder, path)` returns a `GGUFWriter` that has the model."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["llama-server", "--offline", "--host", "127.0.0.1", "--port", str(port), *flags]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--model", _model_file(name, convert)], **quiet) as server:
        try:
            while not _is_ready(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None, "llama-server has ended"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
