// A relay and the daemon behind it stand for two daemons of one store.

import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createServer } from "node:http";

import { Client, InvalidError, OutcomeUnknownError } from "ctxvc";
import { afterAll, expect, onTestFinished, test } from "vitest";

import { Daemon } from "./daemon.js";
import { startRelay } from "./support.js";

const daemon = await Daemon.start();
afterAll(() => daemon.remove());
const absent = `unix:${daemon.folder}/absent.sock`;
const say = (client: Client, context: string, text: string) =>
  client.append({ context, role: "user", text });
const texts = async (client: Client, context: string) =>
  (await client.show({ context })).messages.map(({ content }) => content);

test("a list skips what can't be reached, and a path may hold a comma", async () => {
  symlinkSync(daemon.socket, `${daemon.folder}/a,b`);
  const client = new Client({ address: `${absent}, unix:${daemon.folder}/a,b`, retryMs: 0 });
  await say(client, "comma", "one");
  expect(await texts(client, "comma")).toEqual(["one"]);
});

test("calls move on from a daemon that is unavailable, and stay", async () => {
  let asked = 0;
  const path = `${daemon.folder}/away.sock`;
  const away = createServer((_, response) => {
    asked++;
    response.statusCode = 503;
    response.end(JSON.stringify({ error: { code: "unavailable", message: "no database" } }));
  }).listen(path);
  await once(away, "listening");
  onTestFinished(() => void away.close());

  const client = new Client({ address: [`unix:${path}`, daemon.address], retryMs: 0 });
  await Promise.all([say(client, "away", "same"), say(client, "away", "same")]);
  expect(await texts(client, "away")).toEqual(["same", "same"]);
  expect(asked).toBe(2);
});

test("a write in doubt is repeated elsewhere under its request id", async () => {
  const relay = await startRelay(daemon);
  relay.answersToLose = Infinity;
  const client = new Client({ address: [relay.address, daemon.address], retryMs: 0 });
  expect((await say(client, "doubt", "once")).replayed).toBe(true);
  expect(await texts(client, "doubt")).toEqual(["once"]);
});

test("a write in doubt that takes no request id is not repeated", async () => {
  await say(daemon.client(), "tagged", "one");
  const [first, second] = [await startRelay(daemon), await startRelay(daemon)];
  first.answersToLose = Infinity;
  const client = new Client({ address: [first.address, second.address] });
  await expect(client.tag({ context: "tagged", name: "v1" })).rejects.toThrow(OutcomeUnknownError);
  expect(second.sent).toBe("");
  await client.ping();
  expect(first.sent.match(/POST /g)).toHaveLength(1);
});

test("doubt outlasts a later daemon that can't be reached", async () => {
  const relay = await startRelay(daemon);
  relay.answersToLose = Infinity;
  const client = new Client({ address: [relay.address, absent], retryMs: 0 });
  await expect(say(client, "lasting", "once")).rejects.toThrow(OutcomeUnknownError);
});

test("a bad list is refused", () => {
  for (const address of [[], [""], ",unix:a", "unix:a,unix:", "https://a,b"]) {
    expect(() => new Client({ address })).toThrow(InvalidError);
  }
});
