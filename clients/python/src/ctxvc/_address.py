"""Where the daemon is, and how to open a connection to it."""

from __future__ import annotations

import ipaddress
import os
import re
import shutil
import socket
import ssl
import subprocess
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from .errors import DeniedError, InvalidError, UnavailableError

_CONNECT_SECONDS_MAX = 10
# Any other comma is part of a path.
_SEPARATOR = re.compile(r",\s*(?=unix:|https?://)")


def _default_socket() -> str:
    data = os.environ.get("XDG_DATA_HOME", "")
    return str(
        (Path(data) if os.path.isabs(data) else Path.home() / ".local/share") / "ctxvc/ctxvc.sock"
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Address:
    """`unix:PATH`, `http://HOST:PORT` or `https://HOST:PORT`, with the token to send there."""

    def __init__(self, text: str, token: str | None, tls: ssl.SSLContext | None) -> None:
        """An empty `text` stands for the default store."""
        token = (os.environ.get("CTXVC_TOKEN", "") if token is None else token).strip()
        if not (token.isascii() and token.isprintable()):
            raise InvalidError("the token has a character that no token has; copy it again")
        self._is_default = not text
        self._has_answered = False
        self.text = text or f"unix:{_default_socket()}"
        self._socket_path = ""
        self._tls: ssl.SSLContext | None = None
        self._root = ""
        host = "localhost"
        if self.text.startswith("unix:") and self.text != "unix:":
            self._socket_path = os.path.abspath(self.text.removeprefix("unix:"))
        else:
            host = self._read_url(tls)
            if token and not self._tls and not _is_loopback(self._peer[0]):
                raise InvalidError(f"{self.text} would carry the token in clear; use https://")
        self._headers = f"Host: {host}\r\nContent-Type: application/json\r\n"
        if token:
            self._headers += f"Authorization: Bearer {token}\r\n"

    def _read_url(self, tls: ssl.SSLContext | None) -> str:
        # The address is not quoted, as it may hold a password.
        refusal = InvalidError(
            "the address must be unix:PATH, http://HOST:PORT or https://HOST:PORT"
        )
        try:
            url = urlsplit(self.text)
            port = url.port
        except ValueError:
            raise refusal from None
        is_plain = (
            self.text.isascii() and not set(self.text) & set(" @?#") and "," not in url.netloc
        )
        if url.scheme not in ("http", "https") or not url.hostname or not is_plain:
            raise refusal
        if url.scheme == "https":
            self._tls = tls or ssl.create_default_context()
        self._peer = (url.hostname, port or (443 if self._tls else 80))
        self._root = url.path.rstrip("/")
        return url.netloc

    def post(self, operation: str, body: bytes) -> bytes:
        """The bytes of a request."""
        head = f"POST {self._root}/v1/{operation} HTTP/1.1\r\n{self._headers}"
        return b"%bContent-Length: %d\r\n\r\n%b" % (head.encode(), len(body), body)

    def connect(self) -> socket.socket:
        """Blocks, and returns a socket that doesn't. An OSError is worth another try."""
        if self._socket_path:
            sock = socket.socket(socket.AF_UNIX)
        else:
            sock = socket.create_connection(self._peer, _CONNECT_SECONDS_MAX)
        try:
            if self._socket_path:
                sock.settimeout(_CONNECT_SECONDS_MAX)
                sock.connect(self._socket_path)
            else:
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                sock = self._tls.wrap_socket(sock, server_hostname=self._peer[0])
        except OSError as error:
            sock.close()
            if isinstance(error, (ssl.SSLCertVerificationError, PermissionError)):
                raise DeniedError(f"can't connect to {self.text}: {error}") from error
            raise
        sock.setblocking(False)
        self._has_answered = True
        return sock

    def wants_start(self) -> bool:
        """One that has answered before and can't be started from here may only be restarting."""
        return self._is_default and (not self._has_answered or bool(shutil.which("ctxvc")))

    def start_daemon(self) -> None:
        """Blocks until the default store's daemon runs."""
        command = shutil.which("ctxvc")
        if not command:
            raise UnavailableError(
                f"no daemon answers at {self.text}; start `ctxvcd`, put `ctxvc` on the PATH so "
                "that it is started for you, or set CTXVC_ADDRESS"
            )
        # With an address, the command would only connect.
        environment = {k: v for k, v in os.environ.items() if k != "CTXVC_ADDRESS"}
        ping = subprocess.run(
            [command, "ping"],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if ping.returncode != 0:
            raise UnavailableError(
                f"can't start a daemon: {ping.stderr.decode(errors='replace').strip()}"
            )


def parse_addresses(
    given: str | Sequence[str] | None, token: str | None, tls: ssl.SSLContext | None
) -> list[Address]:
    """One or more. A string may list several, with commas between them."""
    if given is None or isinstance(given, str):
        given = _SEPARATOR.split(given or os.environ.get("CTXVC_ADDRESS", ""))
        if len(given) == 1:
            return [Address(given[0].strip(), token, tls)]
    texts = [text.strip() for text in given]
    if not texts or not all(texts):
        raise InvalidError("the list of addresses is empty, or has an empty entry")
    return [Address(text, token, tls) for text in texts]
