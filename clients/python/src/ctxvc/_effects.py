"""What a call does to the store, which decides whether it may be sent again."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple


class Traits(NamedTuple):
    """The annotations of one operation. schemas/ctxvc.capnp defines them."""

    effect: Literal["once", "read", "idempotent", "keyed"]
    reads_without: str = ""
    reads_with: str = ""
    ambient: str = ""  # The member that takes the client's branch.
    author: bool = False
    slow: bool = False

    def only_reads(self, request: dict[str, Any]) -> bool:
        if self.reads_without == "note":  # It may be any JSON, null and the empty string included.
            return "note" not in request
        if self.reads_without:
            return not request.get(self.reads_without)
        return self.effect == "read" or bool(request.get(self.reads_with))
