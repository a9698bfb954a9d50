"""Random conversations with the stand-in, which must take every prompt."""

import json
import random
import time

import pytest
from ctxvc import InvalidError

from samples import TOOLS, image
from sdk_types import HISTORY, check_types, request_of
from stand_in import COPIES, PROVIDERS


class Agent:
    def __init__(self, client, context, provider, seed):
        self.client, self.context, self.provider = client, context, provider
        self.random = random.Random(seed)
        self.budget = self.random.choice([900, 2500, 50_000])
        self.sends_receipts = self.random.random() < 0.5
        self.secrets, self.forgotten = [], []
        self.count = 0
        self.steps_with_reasoning = self.steps_with_recall = 0
        self.commit(
            append=[{"role": "system", "content": self.words(40)}],
            tools=TOOLS,
            settings={"model": provider.model},
        )

    def commit(self, **changes):
        return self.client.commit(self.context, **changes)

    def chance(self, share):
        return self.random.random() < share

    def words(self, most):
        self.count += 1
        more = self.random.choices(["seat", "gate", "退款", "<b>"], k=self.random.randrange(most))
        return " ".join([f"word{self.count:05}", *more])

    def meddle(self):
        """What others do to the context while the agent is at work."""
        key = f"key{self.random.randrange(4)}"
        if self.chance(0.3):
            self.secrets.append(self.words(1))
            self.commit(set={key: {"value": self.secrets[-1]}})
        if self.chance(0.1):
            self.commit(set={key: {"value": "brief", "ttl": "5ms"}})
            time.sleep(self.random.choice([0, 0.006]))
        if self.chance(0.04) and self.secrets:
            self.forgotten.append(self.secrets.pop())
            self.client.forget(self.context, text=self.forgotten[-1])
        if self.chance(0.06):
            ids = self.client.show(self.context)["message_ids"]
            covered = ids[1 : self.random.randrange(2, len(ids) + 2)]
            summary = {"value": self.words(9), "kind": "summary", "derived_from": covered}
            self.commit(set={"so_far": summary})
        if self.chance(0.04):
            self.commit(
                append=[
                    {"role": self.random.choice(["system", "retrieved"]), "content": self.words(9)}
                ]
            )
        if self.chance(0.02):
            self.provider = self.random.choice(PROVIDERS + COPIES)
            self.commit(settings={"model": self.provider.model})

    def ask(self):
        content = [{"type": "text", "text": self.words(30)}]
        if self.chance(0.5):
            earlier = [f"word{self.random.randrange(self.count):05}" for _ in range(5)]
            asked = " ".join(it for it in earlier if it not in self.forgotten)
            content[0]["text"] = f"What was {asked}?"
        if self.chance(0.15):
            url = "data:image/png;base64," + image(self.random.choice(["PNG", "JPEG", "GIF"]))
            content.append({"type": "image_url", "image_url": {"url": url}})
        self.commit(append=[{"role": "user", "content": content}])

    def step(self, call_count):
        provider = self.provider
        prompt = self.client.render(self.context, format=provider.format, budget=self.budget)
        request = request_of(prompt)
        assert prompt["tokens"] <= self.budget
        assert not [each for each in self.forgotten if each in json.dumps(request)]
        check_types(provider.format, request)
        provider.check(request)
        self.steps_with_recall += "<recalled" in json.dumps(request)
        self.steps_with_reasoning += "Thinking about" in json.dumps(
            request[HISTORY[provider.format]]
        )

        self.meddle()
        ids = [f"call_{self.words(1)}" for _ in range(call_count)]
        receipt = {"receipt": prompt["receipt"]} if self.sends_receipts else {}
        self.commit(append=provider.reply(request, self.words(20), ids), **receipt)
        if ids:
            self.meddle()
            self.commit(append=provider.results([(id, self.words(150)) for id in ids]))

    def converse(self):
        for _ in range(6):
            self.ask()
            for _ in range(self.random.choice([0, 1, 2, 7])):
                self.meddle()
                self.step(self.random.randrange(1, 4))
            self.step(0)


@pytest.mark.parametrize("provider", PROVIDERS + COPIES, ids=lambda it: type(it).__name__)
def test_the_provider_takes_every_prompt(client, provider):
    steps_with_reasoning = steps_with_recall = 0
    for seed in range(25):
        agent = Agent(client, f"{type(provider).__name__}/{seed}", provider, seed)
        try:
            agent.converse()
        except (AssertionError, InvalidError) as error:
            pytest.fail(f"seed {seed}: {error}")
        steps_with_reasoning += agent.steps_with_reasoning
        steps_with_recall += agent.steps_with_recall
    assert steps_with_recall > 20
    # Leaving all reasoning out would meet the rules too.
    assert provider.format != "anthropic" or steps_with_reasoning > 70
