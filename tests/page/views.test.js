import assert from "node:assert/strict";
import { test } from "node:test";

import { Daemon, eventually, press, sees, settled, tabsOf, visit } from "./harness.js";
import { writeSample } from "./sample.js";

const daemon = new Daemon();
const open = tabsOf(daemon);
let written;
const sample = () => (written ??= writeSample(daemon));
const texts = (page, selector) => page.locator(selector).allTextContents();

test("a context is found by its name or its content", async (t) => {
  await sample();
  await daemon.call("append", { context: "Billing/7", role: "user", text: "An invoice" });
  const page = await open(t);
  const find = async (text) => {
    await page.keyboard.press("/");
    await page.getByLabel("Find a context").fill(text);
    await page.keyboard.press("Enter");
    await sees(page, "h2", "In messages and facts");
  };
  await find("bILL");
  assert.deepEqual(await texts(page, ".names .key"), ["Billing/7"]);
  await find("teapot");
  await page.locator("a.card", { hasText: "cracked lid" }).click();
  await sees(page, ".heading", "My teapot");
});

test("Why? leads from a reply to its prompt, and on to the fact's writer", async (t) => {
  const { context, wrong } = await sample();
  const page = await open(t, [context]);
  await page.locator(".message", { hasText: "14-day" }).getByText("Why?").click();
  await sees(page, ".notice.good", "exactly what the model was given");
  assert(page.url().includes(wrong));
  const { prompt } = await daemon.call("why", { context, rev: wrong });
  assert.equal(await page.locator(".prompt").textContent(), prompt.text);
  const { system, summaries, facts, history } = prompt.spent;
  assert(system > 0 && facts > 0 && history > 0);
  assert.deepEqual((await texts(page, ".legend strong")).map(Number), [
    system,
    summaries,
    facts,
    history,
    700 - prompt.tokens,
  ]);
  await sees(page, ".section:has(h2:text('Left out'))", "courier_slotexpired");
  await page.locator(".stage .row", { hasText: "relied on" }).getByText("return_window").click();
  await sees(page, ".section:has(h2:text('Written by'))", "web:old-faq");
});

test("Why? shows the whole call in each provider's format", async (t) => {
  for (const format of ["openai", "responses", "anthropic", "gemini", "ai-sdk"]) {
    const context = `call/${format}`;
    const { prompt } = await daemon.call("commit", {
      context,
      append: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "Any news?" },
      ],
      tools: [{ name: "look_up" }],
      render: { format },
    });
    await daemon.call("commit", {
      context,
      append: [{ role: "assistant", content: "No." }],
      receipt: prompt.receipt,
    });
    const page = await open(t, [context]);
    await page.locator(".message", { hasText: "No." }).getByText("Why?").click();
    await sees(page, ".legend", `tools ${prompt.spent.tools}`);
    await page.locator(".stage summary", { hasText: "Tools" }).click();
    for (const text of ["look_up", "Be brief.", "Any news?"]) await sees(page, ".stage", text);
    await page.context().close();
  }
});

test("Why? follows a reply into the branch that wrote it", async (t) => {
  const context = "merged";
  await daemon.call("append", { context, role: "assistant", text: "First" });
  await daemon.call("branch", { context, name: "b" });
  const { commit } = await daemon.call("append", {
    context,
    branch: "b",
    role: "assistant",
    text: "Aside",
  });
  await daemon.call("set", { context, branch: "b", key: "k", value: 1 });
  await daemon.call("merge", { context, rev: "b" });
  const page = await open(t, [context]);
  await page.locator(".message", { hasText: "Aside" }).getByText("Why?").click();
  await page.waitForURL(new RegExp(commit));
  await page.goBack();
  await page.locator(".message", { hasText: "First" }).getByText("Why?").click();
  await sees(page, ".notice.warn", "Nothing came before it");
});

test("the graph marks branches, merges and the scheduler, and keys step through it", async (t) => {
  const { context } = await sample();
  const page = await open(t, [context]);
  assert.deepEqual(await texts(page, ".commit .badge"), ["main", "goodwill", "check-stock"]);
  assert.equal(await page.locator(".commit circle.hollow").count(), 1);
  assert.match(
    (await texts(page, ".commit.scheduled")).join("|"),
    /^Deprecate expired facts[^|]*$/,
  );
  for (const [key, title] of [
    ["j", "hold refund_amount"],
    ["ArrowLeft", "19 days"],
    ["ArrowLeft", "sorry"],
    ["ArrowRight", "19 days"],
    ["k", "voucher"],
    [".", "您说得对"],
  ]) {
    await page.keyboard.press(key);
    await sees(page, ".heading", title);
    await sees(page, ".commit[aria-selected=true]", title);
  }
});

test("a control keeps the focus when it is drawn again", async (t) => {
  const page = await open(t, [(await sample()).context]);
  await page.getByLabel("Previous turn").focus();
  for (const turn of [2, 1]) {
    await page.keyboard.press("Enter");
    await sees(page, ".stepper", `Turn ${turn}`);
  }
});

test("facts show trust, source, expiry and weight", async (t) => {
  const page = await open(t, [(await sample()).context]);
  await sees(page, ".fact", /currency.*0\.99"EUR"verifieduser:chat.*expires in 24 h/);
  await page.getByRole("img", { name: "Weight 0.99, times 0.99 each turn" }).waitFor();
  await page.getByLabel("Filter facts").fill("SLOT");
  assert.deepEqual(await texts(page, ".fact"), ["courier_slotexpired"]);
});

test("any two commits can be compared", async (t) => {
  const page = await open(t, [(await sample()).context]);
  await page.locator(".commit", { hasText: "Look the order up" }).click({ modifiers: ["Shift"] });
  await sees(page, ".stage h2", "Messages added (3)");
  assert.deepEqual(await texts(page, ".stage h3"), ["language"]);
  await page.getByLabel("From", { exact: true }).fill("goodwill");
  await press(page, "Compare");
  await sees(page, ".change.removed", "10");
});

test("numbers and keys show as they were stored", async (t) => {
  const value = '{"9":12345678901234567890123,"1":1.50,"__proto__":"\\"\\\\"}';
  const call = `{"type":"tool_use","id":"1","name":"f","input":${value}}`;
  const facts = ["value", "__proto__", "10", "9"].map((key) => `"${key}":{"value":${value}}`);
  await daemon.call(
    "commit",
    `{"context":"exact","set":{${facts}},"append":[{"role":"assistant","content":[${call}]}]}`,
  );
  const page = await open(t, ["exact"]);
  assert.deepEqual(await texts(page, ".fact .value, .preview"), Array(5).fill(value));
  assert.deepEqual(await texts(page, ".fact h3"), ["10", "9", "__proto__", "value"]);
});

test("every shape of message reads as a chat", async (t) => {
  const use = { type: "tool_use", id: "1", name: "f", input: { a: 1 } };
  const shapes = [
    [{ role: "developer", content: "Rules" }, "system: Rules"],
    [
      { role: "user", content: [{ type: "input_text", text: "Look" }, { type: "input_image" }] },
      "user: Look[image]",
    ],
    [
      { role: "assistant", content: [{ type: "thinking", thinking: "Hm" }, use] },
      'assistant: reasoningHmcallf{"a":1}',
    ],
    [
      {
        role: "user",
        content: [{ type: "tool_result", is_error: true, content: [{ type: "text", text: "No" }] }],
      },
      "tool: errorNo",
    ],
    [{ type: "function_call", name: "g", arguments: "{}" }, "assistant: callg{}"],
    [{ type: "function_call_output", output: "Yes" }, "tool: resultYes"],
    [{ type: "reasoning", summary: [{ text: "So" }] }, "assistant: reasoningSo"],
    [
      { type: "ai", data: { content: [use], tool_calls: [{ id: "1", name: "f", args: {} }] } },
      'assistant: callf{"a":1}',
    ],
    [{ lc: 1, type: "constructor", id: ["HumanMessage"], kwargs: { content: "Hi" } }, "user: Hi"],
    [{ role: "assistant", content: null, refusal: "I can't" }, "assistant: I can't"],
    [{ mood: 3 }, 'message: {"mood":3}'],
  ];
  await daemon.call("commit", { context: "shapes", append: shapes.map(([message]) => message) });
  const page = await open(t, ["shapes"]);
  const shown = await page
    .locator(".message")
    .evaluateAll((all) =>
      all.map(
        ({ children: [header, ...parts] }) =>
          `${header.firstChild.textContent}: ${parts.map((part) => part.textContent).join("")}`,
      ),
    );
  assert.deepEqual(
    shown,
    shapes.map(([, text]) => text),
  );
  assert.equal(await page.locator(".unfolded").count(), 0);
});

test("the page follows commits, branches, forgetting and a drop", async (t) => {
  const context = "live";
  const page = await open(t, [context]);
  await daemon.call("append", { context, role: "user", text: "One" });
  await sees(page, ".bubble", "One");
  await daemon.call("append", { context, role: "user", text: "My word is swordfish" });
  await sees(page, ".bubble", "swordfish");
  await daemon.call("branch", { context, name: "side" });
  await sees(page, ".commit .badge", "side");
  await daemon.call("forget", { context, text: "swordfish" });
  await sees(page, ".bubble", "forgotten");
  await settled(page);
  assert.doesNotMatch(await page.locator("body").textContent(), /swordfish/);
  await daemon.call("drop", { context });
  await sees(page, "[role=alert]", "live");
  assert.equal(await page.locator(".commit").count(), 0);
});

test("the page follows what is written and forgotten in an ancestor", async (t) => {
  const [context, from] = ["heir", "elder"];
  const teach = (key, value) =>
    daemon.call("set", { context: from, key, value, layer: "knowledge" });
  await teach("first", "marmalade");
  await daemon.call("inherit", { context, from });
  const { commit } = await daemon.call("append", { context, role: "user", text: "Hello" });
  const page = await open(t, [context]);
  const loses = (text) =>
    eventually(async () => !(await page.locator("body").textContent()).includes(text));
  await teach("second", "quince");
  await sees(page, ".fact", "quince");
  await daemon.call("forget", { context: from, key: "second" });
  await loses("quince");

  await visit(page, { context, rev: commit, view: "next" });
  await sees(page, ".prompt", "marmalade");
  await daemon.call("forget", { context: from, key: "first" });
  await loses("marmalade");
  await sees(page, ".prompt", "Hello");
});

test("a search's results go when something in them is forgotten", async (t) => {
  await daemon.call("append", { context: "found", role: "user", text: "Ask for Zebedee Quill" });
  const page = await open(t);
  await visit(page, { q: "Ask for Zebedee" });
  await sees(page, "a.card", "Quill");
  await daemon.call("forget", { context: "found", text: "Quill" });
  await sees(page, ".hint", "has been forgotten");
  assert.doesNotMatch(await page.locator("body").textContent(), /Quill/);
});

test("anchors are folded away from the other facts", async (t) => {
  const context = "anchored";
  await daemon.call("policy/set", { context, policy: "anchors: {}" });
  await daemon.call("set", { context, key: "currency", value: "USD" });
  await daemon.call("append", { context, role: "user", text: "It cost $40" });
  const page = await open(t, [context]);
  await sees(page, ".facts summary", "Anchors");
  assert.deepEqual(await texts(page, ".fact h3"), ["currency"]);
  await page.locator(".facts summary").click();
  await sees(page, ".fact", "$40");
});

test("trimmed commits leave the graph", async (t) => {
  const context = "trimmed";
  for (const value of [1, 2, 3]) await daemon.call("set", { context, key: "k", value });
  const page = await open(t, [context]);
  assert.equal(await page.locator(".commit").count(), 3);
  await eventually(
    () =>
      daemon.command(["retain", context, "--trim-after", "1s"]) &&
      daemon.call("log", { context }).then(({ commits }) => commits.length === 1),
  );
  await eventually(async () => (await page.locator(".commit").count()) === 1);
});

test("a revision that isn't there shows no other commit's heading or facts", async (t) => {
  const { context } = await sample();
  const page = await open(t, [context]);
  await visit(page, { context, rev: "absent" });
  await sees(page, "[role=alert]", "absent");
  assert.equal(await page.locator(".fact, .heading *").count(), 0);
});

test("looking at the next prompt is not counted as a validation", async (t) => {
  const context = "looked-at";
  await daemon.call("append", { context, role: "user", text: "Hello" });
  const page = await open(t);
  await visit(page, { context, view: "next" });
  await sees(page, ".prompt", "Hello");
  assert.equal((await daemon.call("health", { context })).red_share, null);
});

test("a phone's screen has room for the context's name", async (t) => {
  const page = await open(t, [(await sample()).context]);
  await page.setViewportSize({ width: 390, height: 800 });
  assert((await page.locator(".top h1").boundingBox()).width > 100);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
});

test("a trend breaks where nothing was measured, and a rare fault is not rounded away", async (t) => {
  const page = await open(t);
  await page.route("**/v1/health", async (route) => {
    const health = await (await route.fetch()).json();
    const trend = [0, 1, 2, 9, 10].map((step) => ({
      time: new Date(step * 5 * 60_000).toISOString(),
      red_share: step / 100,
    }));
    await route.fulfill({
      json: { ...health, trend, required_share: 0.99999, red_share: 0.00001 },
    });
  });
  await visit(page, { view: "health" });
  await sees(page, ".figure", /Required fields.*99\.99%Aim/);
  await sees(page, ".figure", /Red validations.*0\.01%Aim/);
  const line = await page.locator(".trend .curve").getAttribute("d");
  assert.equal(line.replace(/[^ML]/g, ""), "MLLML");
});

test("a long context opens at its end, and only a window of it is drawn", async (t) => {
  const [context, count] = ["long", 2500];
  const messages = Array.from({ length: count }, (_, i) => ({
    role: "user",
    content: `${i}`,
    padding: "x".repeat(2000),
  }));
  await daemon.call("import", { context, messages });
  const page = await open(t, [context]);
  const numbers = async () => (await texts(page, ".bubble")).map(Number);
  const scrollUntil = (selector, top, isThere) =>
    eventually(async () => {
      await page.locator(selector).evaluate((element, top) => element.scrollTo({ top }), top);
      return isThere();
    });
  assert.equal((await numbers()).at(-1), count - 1);
  await scrollUntil(".chat", 0, async () => (await numbers())[0] < count - 300);
  const shown = await numbers();
  assert(shown.length <= 120 && shown.every((number, i) => number === shown[0] + i));
  await scrollUntil(".chat", 1e7, async () => (await numbers()).at(-1) === count - 1);
  await scrollUntil(".graph", 1e7, () => page.locator(".commit", { hasText: "turn 1 " }).count());
  assert((await page.locator(".commit").count()) < 60);

  const deep = await open(t, [context, "turn:5"]);
  await sees(deep, ".commit[aria-selected=true]", "user: 4");
  await deep.keyboard.press("ArrowRight");
  await sees(deep, ".commit[aria-selected=true]", "user: 5");
});

test("health plots each figure, for a context or a prefix", async (t) => {
  const { context } = await sample();
  const page = await open(t);
  for (const scope of [{ context }, { prefix: "support" }]) {
    const { verified_share } = await daemon.call("health", scope);
    await visit(page, { ...scope, view: "health" });
    await sees(
      page,
      ".figure",
      new RegExp(`Verified facts.*${Number((100 * verified_share).toFixed(2))}%Aim ≥ 85%`),
    );
    assert.equal(await page.locator(".figure").count(), 7);
    await page.locator(".trend").first().waitFor();
  }
});
