import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { URL } from "node:url";
import { promisify } from "node:util";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as Http1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const run = promisify(execFile);
const folder = mkdtempSync(join(tmpdir(), "ctxvc-mcp-"));
const socket = join(folder, "socket");
const address = ["--address", `unix:${socket}`];
let daemon, origin, authorization;

before(async () => {
  const flags = ["--data", join(folder, "data"), "--socket", socket, "--http", "127.0.0.1:0"];
  daemon = spawn("ctxvcd", flags, { stdio: ["ignore", "ignore", "pipe"] });
  for await (const line of createInterface(daemon.stderr)) {
    origin ??= line.match(/http:\/\/127\.0\.0\.1:\d+/)?.[0];
    if (origin && line.includes(socket)) break;
  }
  daemon.stderr.resume();
  const { stdout } = await run("ctxvc", ["token", "create", "--json", ...address]);
  authorization = `Bearer ${JSON.parse(stdout).token}`;
});

after(async () => {
  if (daemon.kill()) await once(daemon, "exit");
  rmSync(folder, { recursive: true });
});

const info = { name: "check", version: "1" };
const current = { Stdio: StdioClientTransport, Http: StreamableHTTPClientTransport };
const negotiating = (mode) => () => new Client(info, { versionNegotiation: { mode } });
const clients = [
  { name: "SDK 1", make: () => new Client1(info), Stdio: Stdio1, Http: Http1 },
  { name: "SDK 2 with a handshake", version: "2025-11-25", make: negotiating("legacy"), ...current },
  { name: "SDK 2 with discovery", version: "2026-07-28", make: negotiating("auto"), ...current },
];
const transports = {
  stdio: ({ Stdio }, context) =>
    new Stdio({ command: "ctxvc", args: ["mcp", "--context", context, ...address] }),
  HTTP: ({ Http }, context) =>
    new Http(new URL(`/mcp?context=${encodeURIComponent(context)}`, origin), {
      requestInit: { headers: { authorization } },
    }),
};

async function useEveryTool(client) {
  const { tools } = await client.listTools();
  for (const { name, inputSchema } of tools) {
    for (const [parameter, { type }] of Object.entries(inputSchema.properties))
      assert.ok(["string", "integer", "boolean"].includes(type), `${name}: ${parameter}`);
  }
  const unused = new Set(tools.map((tool) => tool.name));
  const call = async (name, args = {}) => {
    const result = await client.callTool({ name, arguments: args });
    assert.equal(result.isError, false, result.content[0].text);
    assert.ok(unused.delete(name) || name === "remember" || name === "recall");
    return result.structuredContent;
  };

  await call("remember", { key: "currency", value: "EUR", idempotency_key: "1" });
  await call("branch", { name: "trial" });
  await call("remember", { key: "pet", value: { kind: "walrus" }, branch: "trial" });
  const { changes } = await call("diff", { from: "main", to: "trial" });
  assert.deepEqual(changes[0].after, { kind: "walrus" });
  const { commit } = await call("merge", { branch: "trial" });
  assert.equal((await call("history")).commits[0].commit, commit);
  assert.equal((await call("search", { query: "walrus" })).total, 1);
  assert.equal((await call("forget", { key: "pet" })).forgotten, true);
  const { facts } = await call("recall");
  assert.deepEqual(
    facts.map(({ key, value, trust }) => [key, value, trust]),
    [["currency", "EUR", "inferred"]],
  );
  assert.deepEqual([...unused], []);

  assert.ok((await client.callTool({ name: "recall", arguments: { key: "pet" } })).isError);
  await assert.rejects(client.callTool({ name: "nothing", arguments: {} }), { code: -32602 });
}

for (const kind of clients) {
  for (const [over, open] of Object.entries(transports)) {
    test(`${kind.name}, over ${over}`, async (t) => {
      const client = kind.make();
      const errors = [];
      client.onerror = (error) => errors.push(error);
      await client.connect(open(kind, t.name));
      t.after(() => client.close());
      if (kind.version) assert.equal(client.getNegotiatedProtocolVersion(), kind.version);
      await useEveryTool(client);
      assert.deepEqual(errors, []);
    });
  }
}

test("Unicode's line breaks are escaped on standard output, and reach the SDK intact", async (t) => {
  const value = { "a\u2028": ["b\u2029c\u0085d"] };
  const client = new Client1(info);
  await client.connect(transports.stdio(clients[0], "breaks"));
  t.after(() => client.close());
  await client.callTool({ name: "remember", arguments: { key: "k", value } });
  const { structuredContent, content } = await client.callTool({ name: "recall" });
  assert.deepEqual(structuredContent.facts[0].value, value);
  assert.deepEqual(JSON.parse(content[0].text), structuredContent);

  const relay = run("ctxvc", ["mcp", "--context", "breaks", ...address]);
  const request = { jsonrpc: "2.0", id: "\u2028", method: "tools/call", params: { name: "recall" } };
  relay.child.stdin.end(JSON.stringify(request));
  const { stdout } = await relay;
  assert.doesNotMatch(stdout, /[\u0085\u2028\u2029]/);
  assert.equal(JSON.parse(stdout).id, request.id);
});

// The SDK sends and reads batches only over HTTP.
test("SDK 1 sends a batch in 2025-03-26", async (t) => {
  const transport = transports.HTTP(clients[0], t.name);
  const answers = [];
  transport.onmessage = (answer) => answers.push(answer);
  transport.setProtocolVersion("2025-03-26");
  await transport.start();
  t.after(() => transport.close());
  const call = (id, params) => ({ jsonrpc: "2.0", id, method: "tools/call", params });
  await transport.send([
    call(1, { name: "remember", arguments: { key: "pet", value: "walrus" } }),
    { jsonrpc: "2.0", method: "notifications/roots/list_changed" },
    call(2, { name: "recall" }),
  ]);
  assert.deepEqual(
    answers.map(({ id }) => id),
    [1, 2],
  );
  assert.equal(answers[1].result.structuredContent.facts[0].value, "walrus");
});

// The suite can't send a token. This adds one, and leaves `Host` and `Origin` as they came.
async function startProxy() {
  const proxy = http.createServer((request, response) => {
    const options = { method: request.method, headers: { ...request.headers, authorization } };
    const onward = http.request(new URL("/mcp", origin), { ...options, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return proxy;
}

// The others need the suite's own fixture tools, or resources, prompts, logging or streams.
for (const scenario of ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]) {
  test(`conformance: ${scenario}`, async (t) => {
    const proxy = await startProxy();
    t.after(() => proxy.close().closeAllConnections());
    const url = `http://127.0.0.1:${proxy.address().port}/mcp`;
    const words = ["server", "--url", url, "--scenario", scenario];
    const NODE_OPTIONS = `--loader=${new URL("older-node.js", import.meta.url)}`;
    const env = { ...process.env, NODE_OPTIONS };
    const { stdout } = await run("conformance", words, { cwd: folder, env });
    assert.match(stdout, /Passed: ([1-9]\d*)\/\1, 0 failed/);
  });
}
