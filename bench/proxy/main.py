"""Measures the delay that the proxy adds to a streamed call, beside LiteLLM's proxy."""

import argparse
import contextlib
import http.client
import json
import multiprocessing
import os
import random
import socket
import socketserver
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from daemon import Daemon

CHUNKS = 20
# How many conversations, the messages that each starts with, and its turns.
SIZES = [(30, 0, 10), (10, 100, 10), (2, 1000, 20)]
WORDS = [
    "the",
    "order",
    "was",
    "shipped",
    "late",
    "and",
    "she",
    "wants",
    "a",
    "refund",
    "for",
    "the",
    "bent",
    "wheel",
    "today",
]


def reply_to(messages):
    """It differs for each history, and the caller can check it."""
    dice = random.Random(f"{len(messages)} {messages[-1]['content'][-40:]}")
    return [dice.choice(WORDS) + " " for _ in range(CHUNKS)]


class Provider(socketserver.StreamRequestHandler):
    """Answers at once, with a write for each token."""

    disable_nagle_algorithm = True

    def handle(self):
        while self.rfile.readline():
            size = int(http.client.parse_headers(self.rfile)["Content-Length"] or 0)
            if size == 0:
                return  # LiteLLM asks for the list of models.
            words = reply_to(json.loads(self.rfile.read(size))["messages"])
            head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
            choices = [{"delta": {"role": "assistant", "content": each}} for each in words]
            choices.append({"delta": {}, "finish_reason": "stop"})
            events = [json.dumps(head | {"choices": [each | {"index": 0}]}) for each in choices]
            self.wfile.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
                b"Transfer-Encoding: chunked\r\n\r\n"
            )
            for data in [*(f"data: {each}\n\n" for each in [*events, "[DONE]"]), ""]:
                self.wfile.write(f"{len(data):x}\r\n{data}\r\n".encode())


class Way:
    """One way to the provider."""

    def __init__(self, url, key="none", **headers):
        self.url = urlsplit(url)
        self.connection = http.client.HTTPConnection(self.url.netloc)
        self.headers = {f"Ctxvc-{name}": value for name, value in headers.items()}
        self.headers |= {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def call(self, name, body):
        """Returns the reply, and the milliseconds until its first and last bytes."""
        headers = {key: value.format(name) for key, value in self.headers.items()}
        start = time.perf_counter()
        self.connection.request("POST", self.url.path + "/chat/completions", body, headers)
        response = self.connection.getresponse()
        answer = response.read1()
        first = time.perf_counter()
        answer += response.read()
        last = time.perf_counter()
        assert response.status == 200, answer
        chunks = [
            json.loads(line[6:]) for line in answer.splitlines() if line.startswith(b"data: {")
        ]
        text = "".join(
            it["choices"][0]["delta"].get("content") or "" for it in chunks if it["choices"]
        )
        return text, 1000 * (first - start), 1000 * (last - start)


@contextlib.contextmanager
def litellm(program, provider_url, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    model = {"model": "openai/m", "api_base": provider_url, "api_key": "none"}
    key = "sk-" + os.urandom(16).hex()
    config = folder / "litellm.yaml"
    config.write_text(
        json.dumps(
            {
                "model_list": [{"model_name": "m", "litellm_params": model}],
                "general_settings": {"master_key": key},
            }
        )
    )
    command = [
        program,
        "--config",
        config,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--telemetry",
        "False",
    ]
    quiet = {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "LITELLM_LOCAL_BLOG_POSTS": "True",
        "LITELLM_LOG": "ERROR",
    }
    with subprocess.Popen(command, env=os.environ | quiet, stdout=subprocess.DEVNULL) as server:
        try:
            while True:
                assert server.poll() is None, "LiteLLM has ended"
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield Way(f"http://127.0.0.1:{port}/v1", key)
        finally:
            server.kill()


def texts_in(path):
    if not path:
        dice = random.Random(1)
        return [" ".join(dice.choices(WORDS, k=dice.randint(10, 250))) for _ in range(2000)]
    messages = (
        it for line in Path(path).read_text().splitlines() for it in json.loads(line)["messages"]
    )
    return [
        it["content"] for it in messages if it.get("content") and isinstance(it["content"], str)
    ]


def measure(direct, way, texts, conversations, first_length, turns):
    """The medians of what `way` adds to each call, which is also made directly."""
    added = []
    dice = random.Random(first_length)
    for _ in range(conversations):
        name = os.urandom(4).hex()
        history = [
            {"role": ("user", "assistant")[i % 2], "content": dice.choice(texts)}
            for i in range(first_length)
        ]
        for turn in range(turns + 1):
            history.append({"role": "user", "content": f"{dice.choice(texts)} {name}"})
            body = json.dumps({"model": "m", "stream": True, "messages": history}).encode()
            answers = {each: each.call(name, body) for each in dice.sample([direct, way], 2)}
            text, *times = answers[way]
            assert text == answers[direct][0] or "Ctxvc-Budget" in way.headers
            history.append({"role": "assistant", "content": text})
            if turn > 0:
                added.append([a - b for a, b in zip(times, answers[direct][1:], strict=True)])
    return [statistics.median(each) for each in zip(*added, strict=True)]


def report(name, direct, way, texts):
    figures = [measure(direct, way, texts, *each) for each in SIZES]
    print(f"{name:<18}", *(f"{first:10.2f}{last:8.2f}" for first, last in figures), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="JSON Lines of conversations, for the users' texts")
    parser.add_argument("--litellm", help="LiteLLM's program, to measure beside ours")
    options = parser.parse_args()
    server = socketserver.ForkingTCPServer(("127.0.0.1", 0), Provider)
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_address[1]}/v1"
    with contextlib.ExitStack() as stack:
        folder = Path(
            stack.enter_context(
                tempfile.TemporaryDirectory(dir=os.environ.get("CTXVC_BENCH_DIR", "/var/tmp"))
            )
        )
        (folder / "config.yaml").write_text(f"providers: {{main: {{url: '{url}'}}}}")
        daemon = stack.enter_context(Daemon(folder, "--config", folder / "config.yaml"))
        access = json.loads(daemon.run("proxy", "--json"))
        ours = access["base_url"], access["token"]
        direct, texts = Way(url), texts_in(options.data)
        print("Added ms to the first and last byte, p50, with so many messages in the call")
        print(
            " " * 18,
            *(f"{f'{first + 3} to {first + 2 * turns + 1}':>18}" for _, first, turns in SIZES),
        )
        report("Recorded", direct, Way(*ours, Context="recorded/{}"), texts)
        report("  with no context", direct, Way(*ours), texts)
        report("Managed", direct, Way(*ours, Context="managed/{}", Budget="8000"), texts)
        if options.litellm:
            report(
                "LiteLLM", direct, stack.enter_context(litellm(options.litellm, url, folder)), texts
            )


if __name__ == "__main__":
    main()
