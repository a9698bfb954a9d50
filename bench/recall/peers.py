"""What recall is measured beside. Each has an index for each prefix, which favours it."""

import heapq
import math
import os
import re
import sqlite3
from collections import Counter, defaultdict
from pathlib import Path

from sets import Finder, Place, Question, Set

_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W_\u4e00-\u9fff]+")


def _words(text: str) -> list[str]:
    """In lower case. Each Chinese character is a word."""
    return _WORD.findall(text.lower())


def bm25(data: Set) -> Finder:
    holders: dict[tuple[str, str], list[tuple[Place, float]]] = defaultdict(list)
    sizes = {}
    for prefix in data.prefixes:
        texts = {place: _words(it["content"]) for place, it in data.messages(prefix)}
        sizes[prefix] = len(texts)
        mean_length = sum(map(len, texts.values())) / len(texts)
        for place, words in texts.items():
            damping = 1.2 * (0.25 + 0.75 * len(words) / mean_length)
            for word, count in Counter(words).items():
                holders[prefix, word].append((place, count * 2.2 / (count + damping)))

    def find(question: Question) -> list[Place]:
        scores: dict[Place, float] = defaultdict(float)
        for word in sorted(set(_words(question.text))):
            found = holders[question.prefix, word]
            rarity = math.log(1 + (sizes[question.prefix] - len(found) + 0.5) / (len(found) + 0.5))
            for place, frequency in found:
                scores[place] += rarity * frequency
        return heapq.nlargest(10, scores, key=scores.__getitem__)

    return find


def fts5(data: Set, folder: Path) -> Finder:
    """SQLite's full-text index, in this process, with its Porter stemmer."""
    database = sqlite3.connect(folder / f"{data.name}.sqlite")
    tables = {prefix: f"t{number}" for number, prefix in enumerate(data.prefixes)}
    for prefix, table in tables.items():
        database.execute(
            f"CREATE VIRTUAL TABLE {table} USING fts5(words, context UNINDEXED, place UNINDEXED,"
            " tokenize = 'porter unicode61')"
        )
        rows = [(" ".join(_words(it["content"])), *place) for place, it in data.messages(prefix)]
        database.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)
        database.execute(f"INSERT INTO {table}({table}) VALUES ('optimize')")
    database.commit()

    def find(question: Question) -> list[Place]:
        table = tables[question.prefix]
        query = " OR ".join(f'"{word}"' for word in sorted(set(_words(question.text))))
        select = f"SELECT context, place, words FROM {table}(?) ORDER BY rank LIMIT 10"
        return [row[:2] for row in database.execute(select, [query])]

    return find


def mem0(data: Set, folder: Path, url: str) -> Finder:
    """As `pip install mem0ai` gives it, in this process, with no extraction by a model."""
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder / "mem0"))
    from mem0 import Memory  # It reads those variables as it is imported.

    endpoint = {"provider": "openai", "config": {"openai_base_url": url, "api_key": "none"}}
    memories = {}
    for prefix in data.prefixes:
        home = folder / "mem0" / prefix
        home.mkdir(parents=True)
        vectors = {"path": str(home / "vectors"), "embedding_model_dims": 384}
        memories[prefix] = Memory.from_config(
            {
                "embedder": endpoint,
                "llm": endpoint,
                "vector_store": {"provider": "qdrant", "config": vectors},
                "history_db_path": str(home / "history.sqlite"),
            }
        )
        for (context, index), message in data.messages(prefix):
            # It gets the speaker's name as ours does.
            text = ": ".join(filter(None, (message.get("name"), message["content"])))
            memories[prefix].add(
                [{**message, "content": text}],
                user_id="user",
                metadata={"context": context, "index": index},
                infer=False,
            )

    def find(question: Question) -> list[Place]:
        hits = memories[question.prefix].search(
            question.text, top_k=10, filters={"user_id": "user"}
        )
        return [(it["metadata"]["context"], it["metadata"]["index"]) for it in hits["results"]]

    return find
