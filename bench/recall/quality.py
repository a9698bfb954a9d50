"""How much of each question's evidence is among the first ten hits, and in a prompt."""

import html
import statistics
import time

from ctxvc import Client

from sets import Finder, Place, Question, Set, by_category, percent

PROMPT_TOKENS = 2500


def ctxvc(client: Client) -> Finder:
    def find(question: Question) -> list[Place]:
        hits = client.recall(question.text, prefix=question.prefix, limit=10)["hits"]
        return [(hit["context"], hit["index"]) for hit in hits]

    return find


def compare(data: Set, questions: list[Question], finders: dict[str, Finder]) -> None:
    shares: dict[str, dict[Question, float]] = {name: {} for name in finders}
    seconds: dict[str, list[float]] = {name: [] for name in finders}
    # They take turns, so that a busy moment slows them all.
    for first in range(0, len(questions), 20):
        for name, find in finders.items():
            for question in questions[first : first + 20]:
                began = time.perf_counter()
                found = find(question)
                seconds[name].append(time.perf_counter() - began)
                shares[name][question] = len(question.evidence.intersection(found)) / len(
                    question.evidence
                )

    def row(label: str, figures: list[float], digits: int = 1) -> None:
        print(f"  {label:34}" + "".join(f"{each:18.{digits}f}" for each in figures))

    print(
        f"\n{f'{data.name}, {len(questions)} questions':36}"
        + "".join(f"{name:>18}" for name in finders)
    )
    row("evidence found, %", [percent(each.values()) for each in shares.values()])
    categories = [by_category(each) for each in shares.values()]
    for category in categories[0]:
        row(f"  {category}", [each[category] for each in categories])
    row("time, p50 in ms", [1000 * statistics.median(each) for each in seconds.values()], 2)


def _share_in(prompt: str, data: Set, question: Question) -> float:
    # Line ends are escaped in a prompt, and a long message is there only in part.
    shown = " ".join(html.unescape(prompt).split())
    texts = [
        " ".join(data.contexts[name][index]["content"].split()) for name, index in question.evidence
    ]
    return sum(text in shown for text in texts) / len(texts)


def in_prompts(client: Client, data: Set, questions: list[Question]) -> None:
    """Asks each question in a new conversation, and after the whole history as one thread."""
    shares: dict[str, list[float]] = {
        "recalled from the prefix": [],
        "one thread": [],
        "one thread, no recall": [],
    }
    for prefix in sorted({it.prefix for it in questions}):
        client.commit(f"thread/{prefix}", append=[message for _, message in data.messages(prefix)])
    for number, question in enumerate(questions):
        asked = [{"role": "user", "content": question.text}]
        thread, branch = f"thread/{question.prefix}", f"q{number}"
        client.branch(thread, name=branch)
        client.commit(thread, branch=branch, append=asked)
        client.commit(f"new/{data.name}/{number}", append=asked)
        prompts = [
            client.render(
                f"new/{data.name}/{number}", budget=PROMPT_TOKENS, recall_from=question.prefix
            ),
            client.render(thread, rev=branch, budget=PROMPT_TOKENS),
            client.render(thread, rev=branch, budget=PROMPT_TOKENS, no_recall=True),
        ]
        for each, prompt in zip(shares.values(), prompts, strict=True):
            each.append(_share_in(prompt["text"], data, question))
    print(f"  evidence whole in {PROMPT_TOKENS} tokens, %:")
    for name, each in shares.items():
        print(f"    {name:32}{percent(each):18.1f}")
