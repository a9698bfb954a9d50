"""A daemon whose providers are on loopback."""

import contextlib
import http.client
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import anthropic
import openai
from ctxvc import Client
from daemon import Daemon

from provider_server import KEY


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Site:
    def __init__(self, daemon, client):
        self.daemon, self.client = daemon, client
        self.open()

    def open(self):
        access = json.loads(self.daemon.run("proxy", "main", "--json"))
        self.url, self.token = access["base_url"], access["token"]

    def restart(self):
        self.daemon.restart()
        self.open()

    def _options(self, headers):
        named = {f"Ctxvc-{key.replace('_', '-')}": str(value) for key, value in headers.items()}
        return {"base_url": self.url, "api_key": self.token, "default_headers": named}

    def openai(self, **headers):
        return openai.OpenAI(**self._options(headers))

    def async_openai(self, **headers):
        return openai.AsyncOpenAI(**self._options(headers))

    def anthropic(self, **headers):
        return anthropic.Anthropic(**self._options(headers))

    def send(self, body, path="/chat/completions", method="POST", url=None, **headers):
        """Returns the response, with its body unread."""
        parts = urlsplit(url or self.url)
        connection = http.client.HTTPConnection(parts.netloc, timeout=60)
        headers = {key.replace("_", "-"): value for key, value in headers.items()}
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        body = body if isinstance(body, bytes | None) else json.dumps(body)
        connection.request(method, parts.path + path, body, {k: v for k, v in headers.items() if v})
        response = connection.getresponse()
        response.connection = connection
        return response

    def chat(self, messages, **headers):
        """Returns the reply, and the context that it was recorded in."""
        response = self.send({"model": "m", "messages": messages}, **headers)
        answer = json.load(response)
        assert response.status == 200, answer
        return answer["choices"][0]["message"], response.getheader("Ctxvc-Context")

    def command(self, *words, **options):
        command = ["ctxvc", "--address", self.daemon.address, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    def names(self):
        return [each["name"] for each in self.client.ls()["contexts"]]

    def messages(self, context, rev=""):
        return self.client.show(context, rev=rev)["messages"]

    def branches(self, context):
        return sorted(each["name"] for each in self.client.branch(context)["branches"])

    def calls(self, context):
        """The commits of the calls on `main`, oldest first."""
        commits = reversed(self.client.log(context)["commits"])
        return [each["commit"] for each in commits if "call" in each.get("metadata", {})]


@contextlib.contextmanager
def serving(url, more=""):
    os.environ["PROVIDER_KEY"] = KEY
    with tempfile.TemporaryDirectory() as name:
        config = Path(name, "config.yaml")
        config.write_text(
            f"providers:\n  main: {{url: '{url}', key_env: PROVIDER_KEY}}\n"
            f"  hasty: {{url: '{url}', timeout: 300ms}}\n"
            f"  keyless: {{url: '{url}', key_env: NO_SUCH_VARIABLE}}\n{more}"
        )
        with Daemon(Path(name), "--config", config) as daemon, Client(daemon.address) as client:
            yield Site(daemon, client)
