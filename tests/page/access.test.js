import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Daemon, eventually, press, sees, tabsOf, visit } from "./harness.js";
import { writeSample } from "./sample.js";

const daemon = new Daemon();
const open = tabsOf(daemon);

test("an empty store says how to fill it", async (t) => {
  const page = await open(t);
  await sees(page, "h1", "There are no contexts yet");
  await daemon.call("append", { context: "a/1", role: "user", text: "Hello" });
  await press(page, "Look again");
  await sees(page, "a.card", "a/1");
});

test("the files are public and hardened, and the data is not", async () => {
  const { origin, hostname } = new URL(daemon.link());
  assert.equal(hostname, "127.0.0.1");
  const { status, headers } = await fetch(origin);
  assert.equal(status, 200);
  const policy = headers.get("Content-Security-Policy");
  for (const rule of ["default-src 'none'", "frame-ancestors 'none'", "trusted-types 'none'"])
    assert(policy.includes(rule), rule);
  assert.doesNotMatch(policy, /unsafe|\*/);
  assert.equal(headers.get("X-Content-Type-Options"), "nosniff");
  assert.equal((await fetch(`${origin}/page/absent.js`)).status, 401);
  assert.equal((await fetch(`${origin}/v1/ls`, { method: "POST", body: "{}" })).status, 401);
  assert.equal((await fetch(`${origin}/sign-in`, { method: "POST" })).status, 401);
});

test("the browser refuses to make markup of a string", async (t) => {
  const page = await open(t);
  const other = await page.context().browser().newPage();
  await other.goto(page.url());
  await assert.rejects(
    other.evaluate(() => (document.body.innerHTML = "<b>bold</b>")),
    /TrustedHTML/,
  );
  await other.close();
});

test("a link holds no token, signs in once, and leaves the address", async (t) => {
  const context = "a b/中文&#%+";
  await daemon.call("append", { context, role: "user", text: "Found it" });
  const link = daemon.link(context, "turn:1");
  assert.doesNotMatch(link, /ctxvc_/);
  const page = await open(t, [], link);
  await sees(page, ".bubble", "Found it");
  assert.doesNotMatch(page.url(), /ticket|ctxvc_/);

  const sibling = await page.context().newPage();
  await sibling.goto(page.url());
  await sees(sibling, ".bubble", "Found it");
  await sees(await open(t, [], link), "h1", "This link has been used");
});

test("a used link doesn't open with the token of an earlier one", async (t) => {
  const { context } = await writeSample(daemon, "spent");
  const link = daemon.link(context, "--read-only");
  await sees(await open(t, [], link), ".heading", "main · live");
  const full = await open(t, [context]);
  await sees(full, ".heading", "main · live");
  const tab = await full.context().newPage();
  await tab.goto(link);
  await sees(tab, "h1", "This link has been used");
  await tab.reload();
  await sees(tab, "h1", "This link has been used");
  await full.reload();
  await sees(full, ".heading", "main · live");
});

test("the browser is given a private file, not the link", async (t) => {
  const [browser, told] = ["browser", "told"].map((name) => join(daemon.folder, name));
  writeFileSync(browser, `#!/bin/sh\necho "$@" >${told}\n`, { mode: 0o700 });
  writeFileSync(told, "");
  const link = daemon.command(["ui", "a/1", "turn:1"], {
    BROWSER: browser,
    XDG_CACHE_HOME: daemon.folder,
  });
  const file = await eventually(() => readFileSync(told, "utf8").trim());
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert(readFileSync(file, "utf8").includes(link));
  const page = await (await open(t)).context().browser().newPage();
  await page.goto(`file://${file}`);
  await sees(page, ".bubble", "Hello");
  await page.close();
  assert.match(
    daemon.command(["ui"], { BROWSER: `${browser}-absent`, XDG_CACHE_HOME: daemon.folder }),
    /^http:/,
  );
});

test("--read-only and --prefix hold", async (t) => {
  const page = await open(t, ["--read-only", "--prefix", "a"]);
  assert.deepEqual(await page.locator("a.card .key").allTextContents(), ["a/1"]);
  await visit(page, { context: "a b/中文&#%+" });
  await sees(page, "[role=alert]", "only contexts under 'a'");
});

test("a read-only page offers no action", async (t) => {
  const { context } = await writeSample(daemon, "watched");
  await daemon.call("forget", { context, text: "teapot" });
  const offered = async (words) => {
    const page = await open(t, words);
    const labels = new Set();
    for (const view of ["prompt", "blame", "review", "merge"]) {
      await visit(page, { context, view, key: "currency", branch: "goodwill" });
      for (const label of await page.locator("main button:visible").allTextContents())
        labels.add(label);
    }
    await page.keyboard.press("b");
    return { labels: [...labels], dialogs: await page.locator("dialog").count() };
  };
  const all = await offered([]);
  for (const label of ["Forget…", "Report", "Take this", "Confirm", "Restore", "Merge into main"])
    assert(all.labels.includes(label), label);
  assert.equal(all.dialogs, 1);
  assert.deepEqual(await offered(["--read-only"]), { labels: ["‹", "›"], dialogs: 0 });
});

test("an expired token gets the command that signs in again", async (t) => {
  const page = await open(t, ["a/1", "--ttl", "2s"]);
  await sees(page, "h1", "Your sign-in has expired");
  await sees(page, "pre", "ctxvc ui a/1");
  await page.getByLabel("Or paste a token").fill(daemon.command(["token", "create"]));
  await press(page, "Sign in");
  await sees(page, ".bubble", "Hello");
});

test("stored markup stays text in every view", async (t) => {
  const { origin } = new URL(daemon.link());
  const markup = `<img id=made src=${origin}/made><script>document.title="ran"</script>`;
  const context = `m/${markup}`;
  const branch = "<b>x</b>";
  const fact = (source) => ({
    [markup]: { value: { [markup]: markup }, source: `${source}:${markup}`, confidence: 0.5 },
  });
  const image = { type: "image_url", image_url: { url: `${origin}/made.png` } };
  const append = [
    { role: "user", name: markup, content: [{ type: "text", text: markup }, image] },
    { role: "assistant", tool_calls: [{ id: "1", function: { name: markup, arguments: markup } }] },
    { role: "tool", tool_call_id: "1", content: markup },
    { role: markup, content: markup },
  ];
  await daemon.call("append", { context, role: "system", text: markup });
  await daemon.call("commit", {
    context,
    append,
    set: fact("api"),
    author: markup,
    message: markup,
  });
  await daemon.call("branch", { context, name: branch });
  await daemon.call("append", { context, branch, role: "user", text: markup });
  await daemon.reply(context, markup, { trace_id: markup });
  await daemon.call("feedback", { context, kind: "wrong_fact", key: markup, text: markup });

  const page = await open(t);
  page.on("request", (sent) => assert.doesNotMatch(sent.url(), /^[^#]*\/made/));
  const views = ["", "prompt", "next", "diff", "blame", "review", "merge", "digest"];
  for (const route of [
    {},
    { q: "script" },
    { context: `absent/${markup}`.slice(0, 30) },
    ...views.map((view) => ({ context, view, key: markup, branch })),
  ]) {
    await visit(page, route);
    for (const fold of await page.locator("summary").all()) await fold.click();
    await sees(page, ".stage", "<img id=made");
    assert.equal(await page.locator("#made, body script, body b").count(), 0);
    assert.notEqual(await page.title(), "ran");
  }
});

test("a stopped daemon gets a page, and a configured address is used as it is", async (t) => {
  const { context } = await writeSample(daemon);
  const page = await open(t, [context]);
  const { host } = new URL(page.url());
  await daemon.stop();
  await sees(page, "h1", "The daemon isn't answering");
  assert.equal(
    await page.evaluate(() => window.localStorage.length + window.sessionStorage.length),
    0,
  );
  await daemon.start("--http", host);
  assert.equal(new URL(daemon.link()).host, host);
  await press(page, "Try again");
  await sees(page, ".bubble", "cracked lid");
});
