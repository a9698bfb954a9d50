"""A LangGraph store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from itertools import takewhile
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
)

from .._copy import Copy
from .._link import until_no_conflict
from .._names import checked_prefix, context_name, ids_in
from .._steps import Steps, run, run_async
from ..client import BaseClient, link_of, read_cached
from ..errors import ConflictError, DeniedError, NotFoundError
from ..types import Fact
from ._codec import Codec
from ._indexing import Model, check_index, encode_filter, pointers_to
from ._subjects import checked_template, subject_in, subjects_named

_Namespace = tuple[str, ...]
_COUNT_MAX = 2**32 - 1


class CtxvcStore(BaseStore):
    """Keeps each namespace as the context `PREFIX/LABEL/LABEL...`, and each item as a fact.

    It serves both blocking and asynchronous callers, with either kind of client.
    """

    supports_ttl = True

    def __init__(
        self,
        client: BaseClient | None = None,
        *,
        prefix: str = "store",
        ttl: TTLConfig | None = None,
        index: IndexConfig | None = None,
        subject_key: str | None = None,
        subject_namespaces: Sequence[_Namespace] = (),
    ) -> None:
        self._link = link_of(client)
        self._prefix = checked_prefix(prefix)
        self._codec = Codec(JsonPlusSerializer())
        self._subject_key = subject_key
        self._subject_namespaces = [checked_template(each) for each in subject_namespaces]
        self.ttl_config = ttl
        if index is not None:
            check_index(index)
        self.index_config = index
        self._model = Model(self._link, index) if index and "embed" in index else None

    def context(self, namespace: _Namespace) -> str:
        """The name under which `ctxvc` and the client know a namespace."""
        return context_name(self._prefix, *namespace)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return run(self._batch(ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await run_async(self._batch(ops))

    def _batch(self, ops: Iterable[Op]) -> Steps[list[Result]]:
        """As in LangGraph's own stores, a batch's reads don't see its writes."""
        results: list[Result] = []
        puts: dict[_Namespace, dict[str, PutOp]] = {}
        for op in ops:
            if isinstance(op, GetOp):
                results.append((yield from self._get(op)))
            elif isinstance(op, SearchOp):
                results.append((yield from self._search(op)))
            elif isinstance(op, ListNamespacesOp):
                results.append((yield from self._list_namespaces(op)))
            else:
                puts.setdefault(op.namespace, {})[op.key] = op
                results.append(None)
        for namespace, each in puts.items():
            yield from self._put(namespace, each.values())
        return results

    def _fact(self, namespace: _Namespace, key: str) -> Steps[Fact | None]:
        with suppress(NotFoundError):
            fact: Fact = yield from self._link.call(
                "get", {"context": self.context(namespace), "key": key}
            )
            return fact
        return None

    def _state(self, namespace: _Namespace) -> Steps[Copy | None]:
        with suppress(NotFoundError):
            return (yield from read_cached(self._link, self.context(namespace)))
        return None

    def _namespaces(self, prefix: _Namespace) -> Steps[list[_Namespace]]:
        answer = yield from self._link.call("ls", {"prefix": self.context(prefix)})
        return sorted(ids_in(self._prefix, each["name"]) for each in answer.get("contexts", ()))

    def _item(self, namespace: _Namespace, key: str, fact: Fact) -> dict[str, Any]:
        return {
            "namespace": namespace,
            "key": key,
            "value": self._codec.decode(fact["value"]),
            "created_at": _created_at(fact),
            "updated_at": _time(fact["observed_at"]),
        }

    def _get(self, op: GetOp) -> Steps[Item | None]:
        fact = yield from self._fact(op.namespace, op.key)
        if fact and op.refresh_ttl and _lifetime(fact):
            yield from self._renew(op.namespace, [op.key])
        return Item(**self._item(op.namespace, op.key, fact)) if fact else None

    def _put(self, namespace: _Namespace, ops: Iterable[PutOp]) -> Steps[None]:
        facts: dict[str, Any] = {}
        removed = []
        for op in ops:
            old = yield from self._fact(namespace, op.key)
            if op.value is None:
                removed += [op.key] * bool(old)
                continue
            fact = facts[op.key] = {"value": self._codec.encode(op.value), "layer": "knowledge"}
            span: dict[str, Any] = {"at": _created_at(old).timestamp()} if old else {}
            if op.index is not None:
                span["recall"] = pointers_to(fact["value"], op.index or [])
            elif self.index_config:
                span["recall"] = pointers_to(
                    fact["value"], self.index_config.get("fields") or ["$"]
                )
            if op.ttl is not None:
                span["s"] = op.ttl * 60
                fact["ttl"] = _duration(span["s"])
            if span:
                fact["span"] = span
        if facts or removed:
            request: dict[str, Any] = {
                "context": self.context(namespace),
                "set": facts,
                "remove": removed,
            }
            if subjects := self._subjects_of(namespace):
                request["subjects"] = subjects
            done = yield from self._link.call("commit", request)
            if lost := done.get("lost"):
                message = f"{lost[0]['message']}; the namespace's other writes were made"
                error = ConflictError(message)
                error.conflict = {"message": message, "head": done["commit"], "lost": lost}
                raise error
        if facts and self._model:
            yield from self._model.embed(self.context(namespace))

    def _subjects_of(self, namespace: _Namespace) -> list[str]:
        named = [each for it in self._subject_namespaces for each in subjects_named(it, namespace)]
        # A namespace that doesn't name the person is everyone's, and must not go with them.
        running = None if named else subject_in(None, self._subject_key)
        return [running] if running is not None and running in namespace else named

    def _renew(self, namespace: _Namespace, keys: list[str]) -> Steps[None]:
        """Restarts items' TTLs by writing them again, unless another writer gets there first."""

        def attempt() -> Steps[None]:
            if not (state := (yield from self._state(namespace))):
                return
            facts = {}
            for key in state.facts.keys() & keys:
                fact = state.fact(key)
                if seconds := _lifetime(fact):
                    facts[key] = {
                        "value": fact["value"],
                        "span": fact["span"],
                        "observed_at": fact["observed_at"],
                        "ttl": _duration(seconds),
                    }
            if facts:
                request = {"context": self.context(namespace), "set": facts, "expect": state.commit}
                yield from self._link.call("commit", request, repeatable=True)

        return until_no_conflict(attempt)

    def _find(self, request: dict[str, Any]) -> Steps[tuple[list[Any], set[str]]]:
        """Returns the facts of all pages, and the contexts that lack vectors."""
        entries: list[Any] = []
        unembedded: set[str] = set()
        page = ""
        while True:
            answer = yield from self._link.call("find_facts", {**request, "page": page})
            entries += answer["facts"]
            unembedded.update(answer.get("unembedded", ()))
            if not (page := answer.get("next")):
                return entries, unembedded

    def _search(self, op: SearchOp) -> Steps[list[SearchItem]]:
        if op.limit <= 0:
            return []
        request: dict[str, Any] = {
            "prefix": self.context(op.namespace_prefix),
            "offset": op.offset,
            "limit": min(op.limit, _COUNT_MAX),
        }
        if op.filter:
            request["where"] = encode_filter(self._codec, op.filter)
        if op.query and self._model:
            request["model"] = self._model.name
            request["vector"] = yield from self._model.vector_of_query(op.query)
        elif op.query:
            request["text"] = op.query
        entries, unembedded = yield from self._find(request)
        # Vectors are missing after a restore, an erasure or a change of model.
        if unembedded and self._model:
            for context in sorted(unembedded):
                with suppress(NotFoundError, DeniedError):
                    yield from self._model.embed(context)
            entries, _ = yield from self._find(request)

        found: list[tuple[SearchItem, Fact]] = []
        for entry in entries:
            fact = entry["fact"]
            members = self._item(ids_in(self._prefix, entry["context"]), fact["key"], fact)
            found.append((SearchItem(**members, score=entry.get("score")), fact))

        mortal: dict[_Namespace, list[str]] = {}
        for item, fact in found:
            if op.refresh_ttl and _lifetime(fact):
                mortal.setdefault(item.namespace, []).append(item.key)
        for namespace, keys in mortal.items():
            yield from self._renew(namespace, keys)
        return [item for item, _ in found]

    def _list_namespaces(self, op: ListNamespacesOp) -> Steps[list[_Namespace]]:
        conditions = op.match_conditions or ()
        prefix = next((tuple(each.path) for each in conditions if each.match_type == "prefix"), ())
        found: dict[_Namespace, None] = {}
        for namespace in (yield from self._namespaces(tuple(takewhile("*".__ne__, prefix)))):
            if len(found) == op.offset + op.limit:
                break
            shown = namespace[: op.max_depth]
            if shown not in found and all(_meets(namespace, each) for each in conditions):
                state = yield from self._state(namespace)
                if state and state.facts:
                    found[shown] = None
        return list(found)[op.offset :]


def _duration(seconds: float) -> str:
    return f"{max(1, round(seconds * 1000))}ms"


def _time(text: str) -> datetime:
    # Before Python 3.11, `fromisoformat` takes neither "Z" nor every length of fraction.
    return datetime.strptime(
        text, "%Y-%m-%dT%H:%M:%S.%f%z" if "." in text else "%Y-%m-%dT%H:%M:%S%z"
    )


def _in_span(fact: Fact, name: str) -> float | None:
    span = fact.get("span")
    number = span.get(name) if type(span) is dict else None
    return number if isinstance(number, (int, float)) else None


def _created_at(fact: Fact) -> datetime:
    seconds = _in_span(fact, "at")
    return datetime.fromtimestamp(seconds, timezone.utc) if seconds else _time(fact["observed_at"])


def _lifetime(fact: Fact) -> float | None:
    return _in_span(fact, "s")


def _meets(namespace: _Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    if size > len(namespace):
        return False
    part = (
        namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    )
    return all(wanted in ("*", label) for wanted, label in zip(condition.path, part, strict=True))
