"""Long histories, with questions whose evidence is labelled."""

import json
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Place = tuple[str, int]  # A context, and a message's index in it.
Message = dict[str, Any]


@dataclass(frozen=True)
class Question:
    prefix: str
    text: str
    category: str
    evidence: frozenset[Place]


# Returns the first ten hits.
Finder = Callable[[Question], list[Place]]


def _lines(path: Path) -> list[Any]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


class Set:
    """The files NAME.conversations.jsonl and NAME.questions.jsonl."""

    def __init__(self, file: Path):
        self.file = file
        self.name = file.name.removesuffix(".conversations.jsonl")
        self.contexts: dict[str, list[Message]] = {it["id"]: it["messages"] for it in _lines(file)}
        self.questions = [
            Question(
                it["prefix"],
                it["question"],
                it["category"],
                frozenset((each["context"], each["index"]) for each in it["evidence"]),
            )
            for it in _lines(file.with_name(f"{self.name}.questions.jsonl"))
        ]
        self.prefixes = sorted({it.prefix for it in self.questions})
        # The ranking was tuned on these histories alone.
        self.tuning = set(self.prefixes[:: 2 if len(self.prefixes) > 10 else 3])

    def part(self, name: str) -> list[Question]:
        return [
            it
            for it in self.questions
            if name == "all" or (it.prefix in self.tuning) == (name == "tuning")
        ]

    def keep_only(self, prefixes: set[str]) -> None:
        self.prefixes = sorted(prefixes)
        starts = tuple(f"{it}/" for it in prefixes)
        self.contexts = {name: it for name, it in self.contexts.items() if name.startswith(starts)}

    def write_conversations(self, path: Path) -> None:
        with path.open("w", encoding="utf-8") as out:
            for line in _lines(self.file):
                if line["id"] in self.contexts:
                    print(json.dumps(line, ensure_ascii=False), file=out)

    def messages(self, prefix: str) -> list[tuple[Place, Message]]:
        return [
            ((context, index), message)
            for context, messages in self.contexts.items()
            if context.startswith(prefix + "/")
            for index, message in enumerate(messages)
        ]


def read_sets(folder: Path) -> list[Set]:
    return [Set(file) for file in sorted(folder.glob("*.conversations.jsonl"))]


def percent(shares: Iterable[float]) -> float:
    return 100 * statistics.mean(shares)


def by_category(shares: dict[Question, float]) -> dict[str, float]:
    grouped = defaultdict(list)
    for question, share in shares.items():
        grouped[question.category].append(share)
    return {category: percent(each) for category, each in sorted(grouped.items())}
