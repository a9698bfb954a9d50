import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

# Read before `daemon` clears ctxvc's variables.
DATA = os.environ.get("CTXVC_DATA")
NODE_FOLDER = os.environ["CTXVC_NODE_FOLDER"]
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# No SDK may find a real key, or another address than the one that a test gives it.
for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_", "LOGFIRE_"))]:
    del os.environ[name]

from ctxvc import Client  # noqa: E402
from daemon import Daemon  # noqa: E402

import proxy_site  # noqa: E402
from provider_server import ProviderServer  # noqa: E402
from samples import FACTS, SAMPLES  # noqa: E402


@pytest.fixture(scope="session")
def daemon():
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder)) as running:
        yield running


@pytest.fixture(scope="session")
def client(daemon):
    with Client(daemon.address) as connected:
        yield connected


@pytest.fixture(scope="session")
def contexts(daemon, client):
    """One for each sample, and each real conversation if there are any. All have the same facts."""
    for name, commit in SAMPLES.items():
        client.commit(f"all/{name}", **commit)
    for file in [Path(DATA, "conversations.jsonl"), *Path(DATA).glob("native/*")] if DATA else []:
        # Some of these files have broken lines, which makes the exit code 2.
        subprocess.run(
            ["ctxvc", "import", file, "--prefix", f"all/{file.name}", "--address", daemon.address],
            capture_output=True,
        )
    names = [each["name"] for each in client.ls(prefix="all")["contexts"]]
    assert len(names) > (150 if DATA else 0)
    for name in names:
        client.commit(name, set=FACTS)
    return names


@pytest.fixture(scope="session")
def ai_sdk():
    """Returns why the AI SDK refuses a list of messages, or nothing."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", "ai_sdk.js"], cwd=NODE_FOLDER, text=True, **pipes) as node:

        def refusal(messages):
            print(json.dumps(messages), file=node.stdin, flush=True)
            line = node.stdout.readline()
            assert line, "node has ended"
            return line.strip()

        yield refusal


@pytest.fixture
def provider():
    return ProviderServer()


@pytest.fixture
def site(provider):
    with proxy_site.serving(provider.url) as running:
        yield running
