import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { after, before } from "node:test";

import { chromium } from "playwright-core";

/** Waits until `condition` gives something true, and returns that. */
export async function eventually(condition) {
  for (let tries = 0; tries < 600; tries++) {
    const result = await condition();
    if (result) return result;
    await new Promise((wake) => setTimeout(wake, 50));
  }
  assert.fail(`never true: ${condition}`);
}

/** The `ctxvcd` on PATH, serving a scratch store on its Unix socket alone. */
export class Daemon {
  folder = mkdtempSync(join(tmpdir(), "ctxvc-"));
  socket = join(this.folder, "ctxvc.sock");
  env = {
    ...process.env,
    XDG_CONFIG_HOME: this.folder,
    CTXVC_ADDRESS: `unix:${this.socket}`,
    CTXVC_AUTHOR: "operator",
  };
  #process;

  async start(...flags) {
    this.#process = spawn("ctxvcd", ["--data", this.folder, ...flags], {
      env: this.env,
      stdio: "ignore",
    });
    await eventually(() => this.call("ping", {}).catch(() => false));
    return this;
  }

  async stop() {
    if (this.#process.kill()) await once(this.#process, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }

  /** A string is sent as it is. A conflict is an answer like any other. */
  async call(operation, body) {
    const sent = request({
      socketPath: this.socket,
      path: `/v1/${operation}`,
      method: "POST",
      agent: false,
    });
    sent.end(typeof body === "string" ? body : JSON.stringify(body));
    const [response] = await once(sent, "response");
    const answer = JSON.parse(await text(response));
    if (answer.error) throw new Error(answer.error.message);
    return answer;
  }

  /** Commits a model's reply with the receipt of its prompt. */
  async reply(context, content, { budget, format, ...more } = {}) {
    const { receipt } = await this.call("render", { context, budget, format });
    return this.call("commit", {
      context,
      append: [{ role: "assistant", content }],
      receipt,
      ...more,
    });
  }

  command(words, env = {}) {
    return execFileSync("ctxvc", words, {
      env: { ...this.env, ...env },
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  }

  link(...words) {
    return this.command(["ui", "--no-open", ...words]);
  }
}

export function launchBrowser() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert(executablePath, "put chromium on PATH, or set CHROMIUM");
  // Names under .test stand for a server on the network, which a browser trusts less than localhost.
  const names = ["--host-resolver-rules=MAP *.test 127.0.0.1", "--no-proxy-server"];
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...names] });
}

/** A tab in a profile of its own. `faults` gets what must never happen in it. */
export async function openTab(browser, link, options = {}) {
  const profile = await browser.newContext({ viewport: { width: 1440, height: 860 }, ...options });
  const faults = [];
  const { origin } = new URL(link);
  profile.on("request", (sent) => {
    if (!sent.url().startsWith(`${origin}/`)) faults.push(`a request to ${sent.url()}`);
  });
  profile.on("weberror", (failure) => faults.push(failure.error().stack));
  await profile.exposeFunction("reportViolation", (directive) => faults.push(directive));
  await profile.addInitScript(() => {
    document.addEventListener("securitypolicyviolation", (event) =>
      window.reportViolation(event.violatedDirective),
    );
  });
  profile.setDefaultTimeout(15_000);
  const page = await profile.newPage();
  await page.goto(link);
  return { page, faults };
}

/** Goes to a view by its link, and waits until it is drawn. */
export async function visit(page, route) {
  await page.evaluate(async (hash) => {
    window.location.hash = hash;
    await new Promise((drawn) => setTimeout(drawn, 20));
  }, new URLSearchParams(route).toString());
  await settled(page);
}

export async function settled(page) {
  await page.locator(".stage:not([aria-busy=true]) > :not(:has-text('Loading…'))").waitFor();
}

/**
 * Returns a function for a file's tests, which share one daemon and one browser. It opens a tab
 * with the arguments of `ctxvc ui`, and fails the test if that tab has a fault.
 */
export function tabsOf(daemon) {
  let browser;
  before(async () => ([browser] = await Promise.all([launchBrowser(), daemon.start()])));
  after(() => Promise.all([browser.close(), daemon.remove()]));
  return async (test, words = [], link = daemon.link(...words)) => {
    const { page, faults } = await openTab(browser, link);
    test.after(async () => {
      await page.context().close();
      assert.deepEqual(faults, []);
    });
    await settled(page);
    return page;
  };
}

/** Waits for an element with this text in it. */
export const sees = (page, selector, hasText) =>
  page.locator(selector, { hasText }).first().waitFor();

export const press = (page, name) =>
  page.getByRole("button", { name, exact: true }).first().click();
