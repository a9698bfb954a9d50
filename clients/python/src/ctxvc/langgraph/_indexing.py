"""What a store's `index` and `filter` mean in the daemon's terms."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from langgraph.store.base import IndexConfig
from langgraph.store.base.embed import ensure_embeddings, get_text_at_path

from .._link import Link
from .._steps import Block, Steps
from ..errors import InvalidError
from ._codec import Codec


def check_index(index: object) -> None:
    if not isinstance(index, dict):
        raise InvalidError("`index` must be a dict, such as {'fields': ['text']}")
    if unknown := set(index) - {"embed", "dims", "fields"}:
        raise InvalidError(f"`index` takes `embed`, `dims` and `fields`, not {sorted(unknown)}")
    if isinstance(index.get("fields"), str):
        raise InvalidError("`fields` of `index` must be a list of paths")


def pointers_to(value: Any, paths: Sequence[str]) -> list[str]:
    """JSON pointers to the parts of an encoded value that LangGraph's paths select."""
    if "$" in paths:
        return [""]
    # LangGraph's own reader of paths gives the parts' texts, but not where they are.
    texts = {text for path in paths for text in get_text_at_path(value, path)}

    def find(part: Any, pointer: str) -> Iterator[str]:
        is_nested = isinstance(part, (dict, list))
        text = json.dumps(part, sort_keys=True, ensure_ascii=False) if is_nested else str(part)
        if text in texts:
            texts.remove(text)
            yield pointer
        if texts and is_nested:
            for key, inner in part.items() if isinstance(part, dict) else enumerate(part):
                step = str(key).replace("~", "~0").replace("/", "~1")
                yield from find(inner, f"{pointer}/{step}")

    return list(find(value, ""))


def encode_filter(codec: Codec, wanted: Any) -> Any:
    if isinstance(wanted, (list, tuple)):
        parts = [encode_filter(codec, each) for each in wanted]
        return {"$in": [parts, {**codec.encode(()), "v": parts}]}
    if type(wanted) is not dict:
        return codec.encode(wanted)
    encoded = {}
    for key, inner in wanted.items():
        if key in ("$in", "$nin"):
            if not isinstance(inner, (list, tuple, set, frozenset)):
                raise InvalidError(f"the filter's {key} takes a list")
            encoded[key] = [encode_filter(codec, each) for each in inner]
        else:
            is_operator = str(key).startswith("$")
            encoded[key] = codec.encode(inner) if is_operator else encode_filter(codec, inner)
    return encoded


class Model:
    """The caller's embedding model. The daemon keeps its vectors, and says which it lacks."""

    def __init__(self, link: Link, index: IndexConfig) -> None:
        given = index["embed"]
        self._link = link
        self._embeddings = ensure_embeddings(given)
        if "dims" not in index:
            raise InvalidError("`index` has no `dims`; give the length of the model's vectors")
        self._dimensions = index["dims"]
        names = (getattr(given, it, None) for it in ("model", "model_name", "__qualname__"))
        self.name = next(it for it in (given, *names, type(given).__name__) if isinstance(it, str))

    def _call(self, method: str, argument: Any) -> Steps[Any]:
        blocking, awaited = (getattr(self._embeddings, it) for it in (method, f"a{method}"))
        return (yield Block(lambda: blocking(argument), lambda: awaited(argument)))

    def vector_of_query(self, query: str) -> Steps[list[float]]:
        vector = list(map(float, (yield from self._call("embed_query", query))))
        if len(vector) != self._dimensions:
            raise InvalidError(
                f"the model makes {len(vector)} numbers, and `dims` is {self._dimensions}; "
                "correct `dims`"
            )
        return vector

    def embed(self, context: str) -> Steps[None]:
        """Gives the daemon all the vectors that the context lacks."""
        vectors: list[dict[str, Any]] = []
        while True:
            request = {"context": context, "model": self.name, "dimensions": self._dimensions}
            wanted = yield from self._link.call("embed", {**request, "vectors": vectors})
            if wanted["done"]:
                return
            texts = wanted["texts"]
            made = (yield from self._call("embed_documents", texts)) if texts else []
            vectors = [
                {"text": text, "numbers": list(map(float, numbers))}
                for text, numbers in zip(texts, made, strict=True)
            ]
