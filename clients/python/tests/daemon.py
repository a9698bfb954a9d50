"""The real daemon and command, from the PATH, on a scratch store."""

from __future__ import annotations

import http.client
import json
import os
import socket
import subprocess
import time
from pathlib import Path

# Nothing that a test or a benchmark runs may reach a user's store, or report to a service.
for name in [
    name
    for name in os.environ
    if name != "CTXVC_BENCH_DIR" and name.startswith(("CTXVC_", "LANGSMITH_", "LANGCHAIN_"))
]:
    del os.environ[name]
os.environ.update(LANGSMITH_TRACING="false", OPENAI_AGENTS_DISABLE_TRACING="1")


class Daemon:
    def __init__(self, folder: Path, *flags: str):
        self.data = folder / "data"
        self.socket = str(folder / "sock")
        self.address = f"unix:{self.socket}"
        self._command = ["ctxvcd", "--data", self.data, "--socket", self.socket, *flags]
        self._environment = {**os.environ, "XDG_CONFIG_HOME": str(folder)}
        self._log = folder / "log"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, env=self._environment, stderr=log)
        while self._process.poll() is None:
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(self.socket) == 0:
                    return
            time.sleep(0.005)
        raise RuntimeError(self._log.read_text())

    def kill(self):
        self._process.kill()
        self._process.wait()

    def restart(self):
        self.kill()
        self.start()

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1000

    def run(self, *words: str) -> str:
        environment = {**self._environment, "CTXVC_ADDRESS": self.address}
        return subprocess.check_output(["ctxvc", *words], env=environment, text=True)

    def openapi(self):
        connection = http.client.HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(self.socket)
            connection.request("GET", "/openapi.json")
            return json.load(connection.getresponse())

    def requests(self):
        """The members of each operation's request."""
        document, members = self.openapi(), {}
        for path, item in document["paths"].items():
            if path.startswith("/v1/"):
                reference = item["post"]["requestBody"]["content"]["application/json"]["schema"]
                schema = document["components"]["schemas"][reference["$ref"].rpartition("/")[2]]
                members[path.removeprefix("/v1/")] = schema["properties"].keys()
        return members

    def holds(self, text: str) -> bool:
        """Whether any read of any revision, note or metadata gives the text."""
        for context in json.loads(self.run("ls", "--json"))["contexts"]:
            log = self.run("log", context["name"], "--json")
            reads = [log] + [
                self.run(verb, context["name"], commit["commit"], "--json")
                for commit in json.loads(log)["commits"]
                for verb in ("show", "note")
            ]
            if any(text in each for each in reads):
                return True
        return False
