// Times the page on contexts of 100,000 messages: opening in a new profile, stepping and scrolling.
import { Daemon, launchBrowser, openTab } from "./harness.js";

const [COUNT, RUNS, FRAMES] = [100_000, 5, 300];
const messageAt = (i) => ({
  role: i % 2 ? "assistant" : "user",
  content: `Message ${i}. ${"The parcel left the warehouse on Monday. ".repeat(1 + (i % 7))}`,
});
const percentile = (times, share) =>
  Math.round(times.toSorted((a, b) => a - b)[Math.floor(share * times.length)]);

async function write(daemon, context, count, perCommit) {
  const perCall = Math.min(count, Math.max(perCommit, 1000));
  for (let position = 0; position < count; position += perCall) {
    const messages = Array.from({ length: perCall }, (_, i) => messageAt(position + i));
    if (perCommit === 1) await daemon.call("import", { context, position, messages });
    else await daemon.call("commit", { context, append: messages });
  }
}

/** The page's own clock, in the frame in which the conversation ends with that message. */
async function timeOfEnd(page, i) {
  const isShown = (start) =>
    document.querySelector(".commit") &&
    document.querySelector(".message:last-child .bubble")?.textContent.startsWith(start) &&
    performance.now();
  return (await page.waitForFunction(isShown, `Message ${i}.`)).jsonValue();
}

const frameTimes = (page, selector, pixels) =>
  page.locator(selector).evaluate(
    async (element, [pixels, count]) => {
      const times = [];
      for (let last = await new Promise(requestAnimationFrame); times.length < count;) {
        element.scrollTop += pixels;
        const now = await new Promise(requestAnimationFrame);
        times.push(now - last);
        last = now;
      }
      return times;
    },
    [pixels, FRAMES],
  );

const daemon = await new Daemon().start();
const browser = await launchBrowser();
try {
  // The first is the cost of the page itself.
  for (const [count, perCommit] of [
    [10, 10],
    [COUNT, 1],
    [COUNT, 1000],
    [COUNT, COUNT],
  ]) {
    const context = `by-${perCommit}`;
    await write(daemon, context, count, perCommit);
    const opens = [];
    let page;
    for (let run = 0; run < RUNS; run++) {
      await page?.context().close();
      ({ page } = await openTab(browser, daemon.link(context)));
      opens.push(await timeOfEnd(page, count - 1));
    }
    console.log(
      `${count} messages, ${perCommit} to a commit: opens in ${percentile(opens, 0.5)} ms (median of ${RUNS})`,
    );
    if (perCommit === 1) {
      const steps = [];
      for (let run = 1; run <= RUNS; run++) {
        const start = await page.evaluate(() => performance.now());
        await page.keyboard.press("j");
        steps.push((await timeOfEnd(page, COUNT - 1 - run)) - start);
      }
      console.log(`  a step takes ${percentile(steps, 0.5)} ms`);
      for (const [selector, pixels] of [
        [".graph", 200],
        [".chat", -100],
      ]) {
        const times = await frameTimes(page, selector, pixels);
        console.log(
          `  scrolling ${selector}: frames of ${percentile(times, 0.5)} ms, p95 ${percentile(times, 0.95)} ms`,
        );
      }
    }
    await page.context().close();
  }
} finally {
  await browser.close();
  await daemon.remove();
}
