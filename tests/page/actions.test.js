import assert from "node:assert/strict";
import { test } from "node:test";

import { Daemon, eventually, press, sees, tabsOf, visit } from "./harness.js";
import { writeSample } from "./sample.js";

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
