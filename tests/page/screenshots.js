// Leaves a picture of each view, light and dark, in the current folder's screenshots/.
import { Daemon, launchBrowser, openTab, settled, visit } from "./harness.js";
import { writeSample } from "./sample.js";

const daemon = await new Daemon().start();
const browser = await launchBrowser();
try {
  const { context, wrong } = await writeSample(daemon);
  const report = {
    context,
    rev: wrong,
    kind: "wrong_fact",
    key: "return_window",
    text: "It is 30 days.",
  };
  await daemon.call("feedback", report);
  const routes = {
    chat: { context },
    prompt: { context, rev: wrong, view: "prompt" },
    diff: { context, view: "diff", from: "turn:1" },
    blame: { context, view: "blame", key: "return_window" },
    review: { context, view: "review" },
    merge: { context, view: "merge", branch: "goodwill" },
    health: { context, view: "health" },
    digest: { context, view: "digest" },
    search: { q: "refund" },
  };
  for (const colorScheme of ["light", "dark"]) {
    const { page, faults } = await openTab(browser, daemon.link(), { colorScheme });
    await settled(page);
    for (const [name, route] of Object.entries(routes)) {
      await visit(page, route);
      await page.screenshot({ path: `screenshots/${name}-${colorScheme}.png` });
    }
    for (const fault of faults) console.error(fault);
  }
  console.log(`${process.cwd()}/screenshots`);
} finally {
  await browser.close();
  await daemon.remove();
}
