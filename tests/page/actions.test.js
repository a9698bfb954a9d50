import assert from "node:assert/strict";
import { test } from "node:test";

import { Daemon, eventually, press, sees, settled, tabsOf, visit } from "./harness.js";
import { writeSample } from "./sample.js";

const CRITICAL = "fields: {task: {fee: {critical: true}, refund: {critical: true}}}";
const daemon = new Daemon();
const open = tabsOf(daemon);
const valueOf = async (context, key) => (await daemon.call("get", { context, key })).value;

test("branch from here", async (t) => {
  const { context, wrong } = await writeSample(daemon, "branching");
  const page = await open(t, [context, wrong]);
  await page.keyboard.press("b");
  await page.getByLabel("Name").fill("retry");
  await page.keyboard.press("Enter");
  await sees(page, ".heading", "retry · live");
  assert.equal((await daemon.call("show", { context, rev: "retry" })).commit, wrong);
});

test("a sandbox shows only its own changes, and merges", async (t) => {
  const { context } = await writeSample(daemon, "merging");
  const page = await open(t, [context]);
  await page.keyboard.press("4");
  await page.locator(".card", { hasText: "goodwill" }).getByText("Review and merge").click();
  await sees(page, "h2", "What goodwill changed");
  assert.deepEqual(await page.locator(".stage h3, .stage .message").allTextContents(), ["voucher"]);
  await press(page, "Merge into main");
  await sees(page, ".heading", "Merge goodwill into main");
  assert.equal(await valueOf(context, "voucher"), 10);
  await visit(page, { context, view: "merge", branch: "goodwill" });
  await sees(page, ".notice", "main has all");
});

test("a merge shows a changed policy, and takes nothing from a deleted branch", async (t) => {
  const context = "guarded";
  await daemon.call("policy/set", { context, policy: "compaction: {after: 30}" });
  await daemon.call("branch", { context, name: "loose" });
  await daemon.call("policy/set", { context, branch: "loose", policy: "compaction: {after: 99}" });
  const page = await open(t);
  await visit(page, { context, view: "merge", branch: "loose" });
  await sees(page, ".removed", "after: 30");
  await sees(page, ".added", "after: 99");
  await daemon.call("branch", { context, name: "loose", delete: true });
  await press(page, "Merge into main");
  await sees(page, "[role=alert]", "loose has been deleted");
  assert.match((await daemon.call("policy/show", { context })).policy, /after: 30/);
});

/** As a slow hand does it: the page has been drawn again before the second click. */
async function doubleClick(page, label, isRedrawn) {
  const { x, y } = await page.getByRole("button", { name: label }).first().boundingBox();
  await page.mouse.move(x + 5, y + 5);
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await eventually(isRedrawn);
    await settled(page);
  }
}

test("a double click settles one conflict, and sends one report", async (t) => {
  const context = "twice";
  await daemon.call("policy/set", { context, policy: CRITICAL });
  for (const key of ["fee", "refund"]) {
    await daemon.call("set", { context, key, value: 1, source: "user:chat" });
    await daemon.call("set", { context, key, value: 9000, source: "model:planner" });
  }
  const page = await open(t);
  const writes = [];
  page.on("request", (sent) => /resolve|feedback$/.test(sent.url()) && writes.push(sent.url()));
  await visit(page, { context, view: "review" });
  await doubleClick(page, "Take this", () => page.getByText("Conflicts on main (1)").count());
  assert.deepEqual([await valueOf(context, "fee"), await valueOf(context, "refund")], [9000, 1]);

  await daemon.reply(context, "Done.");
  await visit(page, { context, view: "prompt" });
  await doubleClick(page, "Report", () => page.locator(".card .badge.bad").count());
  assert.equal(writes.length, 2);
});

test("a fact in a reply's prompt is shown as the receipt pinned it", async (t) => {
  const context = "pinned/chat";
  await daemon.call("set", { context: "pinned/kb", key: "fee", value: 5, source: "api:old" });
  await daemon.call("inherit", { context, from: "pinned/kb" });
  await daemon.call("append", { context, role: "user", text: "The fee?" });
  await daemon.call("set", { context: "pinned/kb", key: "fee", value: 7, source: "api:seen" });
  const { receipt } = await daemon.call("render", { context });
  await daemon.call("set", { context: "pinned/kb", key: "fee", value: 9, source: "api:later" });
  await daemon.call("commit", { context, append: [{ role: "assistant", content: "7" }], receipt });
  const page = await open(t);
  await visit(page, { context, view: "prompt" });
  await page.locator(".stage").getByRole("link", { name: "fee" }).click();
  await sees(page, ".stage .card", /^7.*api:seen/);
});

test("restoring a forget of a prefix restores all of its contexts", async (t) => {
  const contexts = ["many/1", "many/2"];
  for (const context of contexts) await daemon.call("set", { context, key: "to", value: "Elm St" });
  await daemon.call("forget", { prefix: "many", text: "Elm St" });
  const page = await open(t);
  await visit(page, { context: contexts[0], view: "review" });
  await press(page, "Restore all under many");
  await sees(page, ".card .badge", "restored");
  for (const context of contexts) assert.equal(await valueOf(context, "to"), "Elm St");
});

test("a merge's collisions are shown, and a side can be taken", async (t) => {
  const { context } = await writeSample(daemon, "colliding");
  await daemon.call("set", { context, key: "voucher", value: 5 });
  const page = await open(t);
  await visit(page, { context, view: "merge", branch: "goodwill" });
  await press(page, "Merge into main");
  await sees(page, ".card", "BeforeNo value.main5goodwill10");
  await press(page, "Take goodwill's");
  await sees(page, ".heading", "Merge goodwill");
  assert.equal(await valueOf(context, "voucher"), 10);
});

test("a conflict is settled by a side or a value, and only as it was seen", async (t) => {
  const { context } = await writeSample(daemon, "settling");
  const offer = (value) =>
    daemon.call("set", { context, key: "refund_amount", value, source: "model:planner" });
  const page = await open(t);
  await visit(page, { context, view: "review" });
  await offer(30);
  await press(page, "Take this");
  await page.getByRole("alert").waitFor();
  assert.equal(await valueOf(context, "refund_amount"), 48.5);
  await press(page, "main has moved: show its latest");
  await sees(page, ".lines", "Offered30");
  await page.getByLabel("Or another value").fill("45.10");
  await press(page, "Set");
  await sees(page, ".fact .value", "45.10");

  await offer(20);
  await press(page, "main has moved: show its latest");
  await press(page, "Take this");
  await sees(page, ".fact .value", /^20$/);
  await press(page, "Confirm");
  await sees(page, ".fact", /"14 days"verified/);
});

test("forgetting shows its reach first, and can be undone", async (t) => {
  const { context } = await writeSample(daemon, "forgetting");
  const page = await open(t, [context]);
  await press(page, "Forget…");
  await page.getByLabel("Text or key").fill("teapot");
  await press(page, "Preview the reach");
  await sees(page, "dialog .card", "1 message and 0 facts");
  await page.getByLabel("Text or key").fill("TP20481177");
  assert.equal(await page.getByRole("button", { name: "Forget", exact: true }).count(), 0);
  await press(page, "Preview the reach");
  await sees(page, "dialog .card", "order_id");
  assert.equal(await valueOf(context, "order_id"), "TP20481177");
  await press(page, "Forget");
  await sees(page, ".bubble", "The order is [forgotten]");
  await page.keyboard.press("4");
  await press(page, "Restore");
  await eventually(() => page.locator(".fact", { hasText: "TP20481177" }).count());
});

test("a report reaches the digest", async (t) => {
  const { context, wrong } = await writeSample(daemon, "reporting");
  const page = await open(t);
  await visit(page, { context, rev: wrong, view: "prompt" });
  await page.getByLabel("Fact", { exact: true }).fill("return_window");
  await page.getByLabel("Comment").fill("It is 30 days.");
  await press(page, "Report");
  await sees(page, ".card", "wrong factreturn_windowIt is 30 days.");
  await page.getByRole("link", { name: "Feedback" }).click();
  await sees(page, "h2", "1 report on 1 reply");
  await sees(page, ".card", /^return_window1 report1 naming it.*It is 30 days/);
});
