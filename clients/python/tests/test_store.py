import asyncio
import random

import pytest
from langgraph.store.memory import InMemoryStore

from ctxvc import InvalidError
from ctxvc.langgraph import CtxvcStore


@pytest.fixture
def store(client):
    return CtxvcStore(client)


def plain(items):
    return sorted((item.namespace, item.key, repr(item.value)) for item in items if item)


def test_behaves_as_langgraphs_own_store(store):
    rng, model = random.Random(1), InMemoryStore()
    namespaces = [("a",), ("a", "b"), ("a/b",), ("a0",), ("a", "c", "b"), ("é", "b")]
    filters = [None, {"n": {"$gte": 3, "$lt": 7}}, {"tags": ["x"]}, {"deep": {"odd": {"$ne": 1}}}]
    for _ in range(100):
        namespace, key, n = rng.choice(namespaces), rng.choice("jkl"), rng.randrange(10)
        value = {"n": n, "tags": ["x"] * (n % 3), "deep": {"odd": n % 2}, "raw": b"\xff"}
        for each in (store, model):
            each.put(namespace, key, value if n else None)
        namespace, wanted = rng.choice(namespaces), rng.choice(filters)
        assert plain([store.get(namespace, key)]) == plain([model.get(namespace, key)])
        options = {"filter": wanted, "limit": 100}
        prefix = namespace[: rng.randrange(3)]
        assert plain(store.search(prefix, **options)) == plain(model.search(prefix, **options))
    for options in (
        {},
        {"prefix": ("a",)},
        {"prefix": ("*", "b")},
        {"suffix": ("b",)},
        {"max_depth": 1},
        {"limit": 2, "offset": 1},
    ):
        assert store.list_namespaces(**options) == model.list_namespaces(**options)


def test_an_item_keeps_its_birth_and_a_namespace_ends_with_its_last_item(store):
    store.put(("a",), "k", {"n": 1})
    first = store.get(("a",), "k")
    asyncio.run(store.aput(("a",), "k", {"n": 2}))
    second = asyncio.run(store.aget(("a",), "k"))
    assert first.updated_at == first.created_at == second.created_at < second.updated_at
    store.delete(("a",), "k")
    store.delete(("b",), "k")
    assert store.list_namespaces() == []


def test_a_read_restarts_a_ttl_unless_told_not_to(client, store):
    def end():
        return client.get("store/a", "k")["valid_until"]

    store.put(("a",), "k", {"n": 1}, ttl=5)
    first = end()
    item = store.get(("a",), "k", refresh_ttl=False)
    assert end() == first
    store.get(("a",), "k")
    second = end()
    store.search(("a",))
    assert len({first, second, end()}) == 3
    assert store.get(("a",), "k") == item
    store.put(("a",), "k", {"n": 1}, ttl=1e-9)
    next(
        event
        for event in client.events("store/a", since="main~1")
        if store.get(("a",), "k", refresh_ttl=False) is None
    )
    assert store.search(("a",)) == []


def test_a_query_puts_its_matches_first(store):
    for key, text in (("1", "likes green tea"), ("2", "owns a bicycle"), ("3", "lives in Oslo")):
        store.put(("a", "b"), key, {"text": text})
    assert [item.key for item in store.search(("a",), query="tea", limit=2)] == ["1", "3"]
    assert [item.key for item in store.search(("a",), offset=1)] == ["2", "1"]
    assert store.search(("a",), filter={"age": {"$gt": 1}}) == []
    with pytest.raises(InvalidError, match="operators"):
        store.search(("a",), filter={"text": {"$like": "tea"}})


def test_the_example(run_example):
    assert run_example("memory.py") == "Hello.\nYou said: I like tea.\n"


WORDS = ["tea", "cake", "oslo", "bicycle", "rain", "jazz", "otter", "maps"]


class Counting:
    """A model whose vector counts those words."""

    def __init__(self):
        self.texts = []

    def __call__(self, texts):
        self.texts += texts
        return [[text.count(word) + 0.01 * n for n, word in enumerate(WORDS)] for text in texts]


def test_an_index_ranks_as_in_langgraphs_own_store(client):
    rng = random.Random(2)
    index = {"embed": Counting(), "dims": len(WORDS), "fields": ["text", "notes[*].body"]}
    stores = CtxvcStore(client, index=index), InMemoryStore(index=index)

    def phrase():
        return " ".join(rng.choices(WORDS, k=3))

    for n in range(40):
        value = {"text": phrase(), "notes": [{"body": phrase()}], "other": phrase(), "n": n}
        namespace, fields = ("a", rng.choice("xy")), rng.choice([None, None, False, ["other"]])
        for each in stores:
            each.put(namespace, str(n), value, index=fields)
        options = {"query": phrase(), "filter": rng.choice([None, {"n": {"$gte": n // 2}}])}
        ours, theirs = (
            {item.key: item.score for item in each.search(("a",), limit=50, **options)}
            for each in stores
        )
        assert ours == pytest.approx(theirs, abs=0.01)
        scores = [-1 if score is None else score for score in ours.values()]
        assert scores == sorted(scores, reverse=True)


def test_vectors_are_kept_and_what_lacks_one_is_embedded_by_a_search(client, store):
    store.put(("a",), "old", {"text": "tea"})
    model = Counting()
    index = {"embed": model, "dims": len(WORDS), "fields": ["text"]}
    CtxvcStore(client, index=index).put(("b",), "new", {"text": "cake and rain"}, ttl=5)
    later = CtxvcStore(client, index=index)
    assert [item.key for item in later.search((), query="tea")] == ["old", "new"]
    assert later.search((), query="cake")[0].key == "new"
    assert model.texts == ["cake and rain", "tea", "old: text: tea", "cake"]
    client.forget("store/b", text="cake")
    assert later.search(("b",), query="cake")[0].score < 0.1
    with pytest.raises(InvalidError, match="dims"):
        CtxvcStore(client, index={**index, "dims": 3}).search((), query="tea")


@pytest.mark.parametrize("index", [True, {"field": ["text"]}, {"fields": "text"}])
def test_a_mistaken_index_is_refused(client, index):
    with pytest.raises(InvalidError, match="index"):
        CtxvcStore(client, index=index)


def test_a_model_may_be_asynchronous(client):
    async def embed(texts):
        return Counting()(texts)

    async def job(store):
        await store.aput(("a",), "1", {"text": "jazz"})
        await store.aput(("a",), "2", {"text": "rain"})
        return (await store.asearch(("a",), query="jazz"))[0].key

    assert asyncio.run(job(CtxvcStore(client, index={"embed": embed, "dims": len(WORDS)}))) == "1"


def test_fields_limit_a_query_with_no_model_too(client):
    store = CtxvcStore(client, index={"fields": ["text"]})
    store.put(("a",), "1", {"text": "tea", "pair": (1, 2)})
    store.put(("a",), "2", {"text": "cake", "note": "tea"})
    store.put(("a",), "3", {"text": "tea"}, index=False)
    found = store.search(("a",), query="Any tea?")
    assert [(it.key, it.score is None) for it in found] == [("1", False), ("3", True), ("2", True)]
    assert [it.key for it in store.search(("a",), filter={"pair": [1, 2]})] == ["1"]
