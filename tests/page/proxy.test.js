// The daemon behind real nginx, with nothing but `proxy_pass`.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { get } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { Daemon, eventually, launchBrowser, openTab, press, sees } from "./harness.js";

const [daemon, second] = [new Daemon(), new Daemon()];
let browser, nginx, ports;

/** nginx can't pick its own ports. These are open together, so that they differ. */
async function freePorts(names) {
  const servers = names.map(() => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const found = Object.fromEntries(names.map((name, i) => [name, servers[i].address().port]));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return found;
}

async function startNginx(folder) {
  const certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=a.test -keyout key -out certificate";
  execFileSync("openssl", certify.split(" "), { cwd: folder, stdio: "ignore" });
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  const [first, other] = [daemon, second].map((each) => new URL(each.link()).origin);
  const configuration = `
    daemon off; master_process off; pid nginx.pid; error_log stderr crit;
    events {}
    http {
      access_log off;
      ${temporary.map((kind) => `${kind}_temp_path ${kind};`).join(" ")}
      ssl_certificate certificate; ssl_certificate_key key;
      server {
        listen 127.0.0.1:${ports.root};
        location / { proxy_pass ${first}; }
      }
      server {
        listen 127.0.0.1:${ports.prefix};
        listen 127.0.0.1:${ports.tls} ssl;
        location /tools/ctxvc/ { proxy_pass ${first}/; }
        location /second/ { proxy_pass ${other}/; }
        location / { default_type text/html; return 200 "Another site"; }
      }
    }`;
  writeFileSync(join(folder, "nginx.conf"), configuration);
  nginx = spawn("nginx", ["-p", folder, "-c", "nginx.conf"], { stdio: ["ignore", 2, 2] });
  await once(nginx, "spawn");
  await eventually(() => fetch(`http://127.0.0.1:${ports.root}/healthz`).catch(() => false));
}

before(async () => {
  const config = join(daemon.folder, "config.yaml");
  writeFileSync(config, "http: 127.0.0.1:0\nhosts: [listed.test]\n");
  [browser] = await Promise.all([
    launchBrowser(),
    daemon.start("--config", config),
    second.start(),
  ]);
  ports = await freePorts(["root", "prefix", "tls"]);
  await startNginx(daemon.folder);
});

after(async () => {
  if (nginx?.pid && nginx.kill()) await once(nginx, "exit");
  await Promise.all([browser.close(), daemon.remove(), second.remove()]);
});

/** Opens a link of `ctxvc ui`, with the proxy's address in place of the daemon's. */
async function open(t, address, link) {
  const proxied = address + new URL(link).hash;
  const { page, faults } = await openTab(browser, proxied, { ignoreHTTPSErrors: true });
  t.after(async () => {
    await page.context().close();
    assert.deepEqual(faults, []);
  });
  return page;
}

const say = (context, text, to = daemon) => to.call("append", { context, role: "user", text });

for (const [context, addressOf] of Object.entries({
  "at the root": () => `http://127.0.0.1:${ports.root}/`,
  "under a prefix": () => `http://localhost:${ports.prefix}/tools/ctxvc/`,
  "under a listed name": () => `http://listed.test:${ports.prefix}/tools/ctxvc/`,
  "with TLS, under any name": () => `https://a.test:${ports.tls}/tools/ctxvc/`,
})) {
  test(`the inspector works ${context}`, async (t) => {
    const address = addressOf();
    await say(context, "Before");
    const page = await open(t, address, daemon.link(context));
    await sees(page, ".bubble", "Before");
    await say(context, "After");
    await sees(page, ".bubble", "After");

    const astray = [];
    page.on("response", (answer) => {
      if (!answer.ok() || !answer.url().startsWith(address)) astray.push(answer.url());
    });
    await page.reload();
    await sees(page, ".bubble", "After");
    assert(page.url().startsWith(`${address}#context=`), page.url());
    assert.deepEqual(astray, []);
  });
}

test("events arrive at once", async (t) => {
  const headers = { Authorization: `Bearer ${daemon.command(["token", "create"])}` };
  for (const address of [`${ports.root}`, `${ports.prefix}/tools/ctxvc`]) {
    let heard = "";
    const watch = get(`http://127.0.0.1:${address}/v1/watch?context=live`, { headers }, (answer) =>
      answer.on("data", (bytes) => (heard += bytes)),
    );
    t.after(() => watch.on("error", () => {}).destroy());
    await eventually(() => heard.includes("id: "));
    await say("live", "Hello");
    await eventually(() => heard.includes("event: commit"));
  }
});

test("without TLS, a name that isn't listed is refused, and the page says why", async (t) => {
  const page = await open(t, `http://unlisted.test:${ports.root}/`, daemon.link());
  await sees(page, "p", "'unlisted.test' is not this daemon's; add it to `hosts`");
});

test("a page on another port of the proxy's name can't make a call", async (t) => {
  const page = await browser.newPage({ ignoreHTTPSErrors: true });
  t.after(() => page.close());
  for (const [from, to] of [
    [`http://listed.test:${ports.prefix}/`, `http://listed.test:${ports.root}/`],
    [`http://a.test:${ports.prefix}/`, `https://a.test:${ports.tls}/tools/ctxvc/`],
  ]) {
    await page.goto(from);
    const statuses = page.waitForResponse(`${to}sign-in`).then((answer) => answer.status());
    await page.evaluate((url) => fetch(url, { method: "POST", mode: "no-cors" }), `${to}sign-in`);
    assert.equal(await statuses, 403);

    const link = daemon.link();
    const headers = { "Ctxvc-Page": "1", "Ctxvc-Ticket": link.split("=")[1] };
    const signIn = ([url, headers]) => fetch(url, { method: "POST", headers });
    await assert.rejects(page.evaluate(signIn, [`${to}sign-in`, headers]));
    const direct = await signIn([new URL("/sign-in", link), headers]);
    assert.equal(direct.status, 200, "the ticket is unspent");
  }
});

test("daemons under two prefixes keep their own tokens, and a stopped one gets its page", async (t) => {
  const origin = `http://127.0.0.1:${ports.prefix}`;
  await Promise.all([say("both", "First"), say("both", "Second", second)]);
  const page = await open(t, `${origin}/tools/ctxvc/`, daemon.link("both"));
  await sees(page, ".bubble", "First");
  const link = new URL(second.link("both"));
  await page.goto(`${origin}/second/${link.hash}`);
  await sees(page, ".bubble", "Second");
  const tab = await page.context().newPage();
  await tab.goto(`${origin}/tools/ctxvc/#context=both`);
  await sees(tab, ".bubble", "First");

  await second.stop();
  await sees(page, "h1", "The daemon isn't answering");
  await second.start("--http", link.host);
  await press(page, "Try again");
  await sees(page, ".bubble", "Second");
});
