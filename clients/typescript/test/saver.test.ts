import { Document } from "@langchain/core/documents";
import {
  AIMessage,
  AIMessageChunk,
  ChatMessage,
  HumanMessage,
  RemoveMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import { INTERRUPT, emptyCheckpoint } from "@langchain/langgraph-checkpoint";
import { CtxvcSaver } from "ctxvc/langgraph";
import { afterAll, expect, test } from "vitest";

import { Daemon } from "./daemon.js";
import { seeded, startRelay } from "./support.js";

const daemon = await Daemon.start();
afterAll(() => daemon.remove());
const newSaver = (options?: object) => new CtxvcSaver({ client: daemon.client(options) });
const thread = (thread_id: string, rest?: object) => ({ configurable: { thread_id, ...rest } });
const metadata = { source: "loop", step: 0, parents: {} };

function put(saver: CtxvcSaver, config: object, channel_values: object, fields?: object) {
  const channel_versions = Object.fromEntries(Object.keys(channel_values).map((key) => [key, 1]));
  const checkpoint = { ...emptyCheckpoint(), channel_values, channel_versions, ...fields };
  return saver.put(config, checkpoint, metadata, channel_versions);
}

const valuesOf = async (config: object) => (await newSaver().get(config)).channel_values;

/** An object's class and members, without the record of how it was constructed. */
const essence = ({ lc_kwargs: _, ...members }, object) => [object.constructor, members];

test("values come back as they went in", async () => {
  const values = {
    numbers: [NaN, -Infinity, -0, 1e21, 2n ** 70n, 5n],
    bytes: [new Uint8Array([0, 255, 128]), new TextEncoder().encode("\ufeffnaïve")],
    mixed: new Uint8Array([...Buffer.from("😀"), 0x80, 0xed, 0xb2, 0x80, 0xe0, 0x80, 0x80, 0xc3]),
    collections: [new Set([1, "a"]), new Map([[{ k: 1 }, new Date(5)]]), /a+/gi],
    holes: { a: undefined, b: [undefined, null] },
    lookalikes: [{ $t: "set", $v: [] }, JSON.parse('{"__proto__": {"x": 1}}'), "\ud800"],
    documents: [new Document({ pageContent: "p", metadata: { page: 1 } })],
    nothing: null,
  };
  const { documents, ...rest } = await valuesOf(await put(newSaver(), thread("values"), values));
  expect(documents).toEqual(values.documents);
  expect({ ...rest, documents: values.documents }).toStrictEqual(values);
});

test("messages come back as the same objects, and are stored in OpenAI's shape", async () => {
  const call = { name: "find", args: { near: "Oslo" }, id: "c1", type: "tool_call" };
  const usage_metadata = { input_tokens: 1, output_tokens: 2, total_tokens: 3 };
  const messages = [
    new AIMessage({ id: "1", content: "", tool_calls: [call] }),
    new AIMessage({ content: "b", tool_calls: [{ name: "f", args: { n: NaN } }], usage_metadata }),
    new AIMessage({ contentBlocks: [{ type: "text", text: "c" }], tool_calls: [call] }),
    new AIMessageChunk({ content: "d", response_metadata: { model: "m" } }),
    new ToolMessage({ content: "e", tool_call_id: "c1", status: "error", artifact: new Set([1]) }),
    new HumanMessage({ content: [{ type: "text", text: "f" }], name: "ada" }),
    new SystemMessage({ content: "g", additional_kwargs: { cache: true } }),
    new ChatMessage("h", "user"),
    new ChatMessage("i", "critic"),
    new RemoveMessage({ id: "1" }),
    { role: "user", content: "plain" },
  ];
  const back = await valuesOf(await put(newSaver(), thread("messages"), { messages }));
  const essences = (list) => list.map((message) => essence(message, message));
  expect(essences(back.messages)).toEqual(essences(messages));

  const stored = await daemon.client().show({ context: "langgraph/messages" });
  expect(stored.messages[0]).toEqual({
    role: "assistant",
    content: "",
    tool_calls: [
      { id: "c1", type: "function", function: { name: "find", arguments: '{"near":"Oslo"}' } },
    ],
    id: "1",
  });
});

test("a value that holds itself is refused", async () => {
  const loop = { inner: {} };
  loop.inner = loop;
  await expect(put(newSaver(), thread("loop"), { loop })).rejects.toThrow(/holds itself/);
});

test("a message changed in place is saved, and a changed copy is not", async () => {
  const saver = newSaver();
  const messages = [new HumanMessage({ id: "1", content: [{ type: "text", text: "before" }] })];
  const first = await put(saver, thread("mutated"), { messages });
  messages[0].content[0].text = "after";
  await put(saver, first, { messages });
  (await saver.get(thread("mutated"))).channel_values.messages[0].content[0].text = "stray";
  expect((await saver.get(thread("mutated"))).channel_values.messages[0].text).toBe("after");
  expect((await saver.get(first)).channel_values.messages[0].text).toBe("before");
});

test("each kind of change in place is saved", async () => {
  const saver = newSaver();
  const call = { id: "c", name: "f", args: { list: [1] }, type: "tool_call" };
  const message = new AIMessage({ id: "1", content: "a", tool_calls: [call] });
  const plain = { role: "user", content: "b" };
  const messages = [message, plain];
  const extra = message.additional_kwargs;
  let config = await put(saver, thread("in place"), { messages });
  for (const change of [
    () => (message.content = "c"),
    () => (message.name = "ada"),
    () => call.args.list.push(0),
    () => (call.args.list[1] = -0),
    () => (extra.seen = new Set()),
    () => extra.seen.add(1),
    () => delete extra.seen,
    () => (plain.lc_kwargs = 1),
    () => messages.reverse(),
  ]) {
    change();
    config = await put(saver, config, { messages });
    const essences = (list) => list.map((each) => essence(each, each));
    const back = (await valuesOf(config)).messages;
    expect(essences(back)).toEqual(essences(messages));
    expect(back).toContainEqual(plain);
  }
});

test("forget finds any UTF-8 among other bytes", async () => {
  const bytes = (text: string) => new Uint8Array([255, ...Buffer.from(text), 128]);
  const config = await put(newSaver(), thread("bytes"), { file: bytes("给张伟的信") });
  await daemon.client().forget({ context: "langgraph/bytes", text: "张伟" });
  expect((await valuesOf(config)).file).toEqual(bytes("给[forgotten]的信"));
});

test("any list of messages can become any other", async () => {
  const random = seeded(3);
  const saver = newSaver();
  let config = thread("lists");
  for (let round = 0; round < 200; round++) {
    const messages = Array.from({ length: random(7) }, () => ({
      role: "user",
      id: String(random(8)),
      content: random(2),
    }));
    config = await put(saver, config, { messages });
    expect((await valuesOf(config)).messages).toEqual(messages);
  }
});

test("a retried task's first write stands, beside its last interrupt", async () => {
  const saver = newSaver();
  const config = await put(saver, thread("retry"), {});
  await saver.putWrites(config, [["x", 1]], "task");
  await saver.putWrites(config, [[INTERRUPT, "first"]], "task");
  await newSaver().putWrites(config, [["x", 2]], "task");
  await newSaver().putWrites(config, [[INTERRUPT, "second"]], "task");
  expect((await newSaver().getTuple(config)).pendingWrites).toEqual([
    ["task", INTERRUPT, "second"],
    ["task", "x", 1],
  ]);
});

test("writes may come before their checkpoint, and outlive its being put again", async () => {
  const saver = newSaver();
  const { id } = emptyCheckpoint();
  await saver.putWrites(thread("early", { checkpoint_id: id }), [["x", 1]], "a");
  const config = await put(saver, thread("early"), { n: 1 }, { id });
  await saver.putWrites(config, [["x", 2]], "b");
  await put(saver, thread("early"), { n: 2 }, { id });
  for (let n = 0; n < 16; n++) await put(saver, config, { n: 3 });
  const tuple = await newSaver().getTuple(config);
  expect(tuple.checkpoint.channel_values).toEqual({ n: 2 });
  expect(tuple.pendingWrites.map(([, , value]) => value)).toEqual([1, 2]);
});

test("every checkpoint is found, whatever the order of the ids", async () => {
  const saver = newSaver();
  const ids = Array.from({ length: 60 }, (_, n) => String(n % 10 === 5 ? 300 - n : 100 + n));
  for (const id of ids) await put(saver, thread("order"), { id }, { id });
  for (const id of ids)
    expect(await valuesOf(thread("order", { checkpoint_id: id }))).toEqual({ id });
  expect(await saver.getTuple(thread("order", { checkpoint_id: "105" }))).toBeUndefined();
});

test("savers that share a thread each store what they were given", async () => {
  const writing = ["a", "b", "c"].map(async (name) => {
    const saver = newSaver();
    const written = [];
    let config = thread("shared");
    const messages = [];
    for (let n = 0; n < 15; n++) {
      messages.push({ role: "user", content: `${name}${n}` });
      config = await put(saver, config, { messages, [name]: n });
      written.push([config, { messages: [...messages], [name]: n }]);
    }
    return written;
  });
  for (const [config, values] of (await Promise.all(writing)).flat()) {
    expect(await valuesOf(config)).toEqual(values);
  }
});

test("a checkpoint whose answer is lost is committed once", async () => {
  const relay = await startRelay(daemon);
  const saver = newSaver({ address: relay.address });
  const first = await put(saver, thread("lost"), { n: 1 });
  relay.answersToLose = 1;
  await put(saver, first, { n: 2 });
  expect((await saver.client.log({ context: "langgraph/lost" })).commits).toHaveLength(2);
  expect(await valuesOf(thread("lost"))).toEqual({ n: 2 });
});

test("names that look alike stay apart", async () => {
  const saver = new CtxvcSaver({ client: daemon.client(), prefix: "names" });
  const places = [
    ["t1", ""],
    ["t1", "x"],
    ["t1/x", ""],
    ["t1%2Fx", ""],
    ["t10", ""],
    ["\ud800", "/"],
  ];
  for (const [id, checkpoint_ns] of places) await put(saver, thread(id, { checkpoint_ns }), {});
  await saver.deleteThread("t1");
  const left = [];
  for await (const { config } of saver.list({})) {
    left.unshift([config.configurable.thread_id, config.configurable.checkpoint_ns]);
  }
  expect(left).toEqual(places.slice(2));
});

test("a thread loads whatever text is forgotten", async () => {
  const saver = newSaver();
  const args = { phone: "555 0132" };
  const messages = [new AIMessage({ content: "", tool_calls: [{ id: "c", name: "dial", args }] })];
  const bytes = new Uint8Array([255, ...Buffer.from("555 0132")]);
  const values = { messages, bytes, big: 99132n, pattern: /(132)/, set: new Set(["555 0132"]) };
  await put(saver, thread("cut"), values, { channel_versions: { messages: 132, bytes: 7 } });
  for (const text of ["555 0132", "132", "set", "function", "arguments", "step", "bytes"]) {
    await saver.client.forget({ context: "langgraph/cut", text });
    const checkpoint = await saver.get(thread("cut"));
    expect(checkpoint.channel_values.messages[0]).toBeInstanceOf(AIMessage);
    expect(checkpoint.channel_versions.messages).toBe(132);
    expect(Buffer.from(checkpoint.channel_values.bytes).toString()).toContain("[forgotten]");
  }
});

test("an edit doesn't bring back a thread that was forgotten under it", async () => {
  const saver = newSaver();
  const said = (id: string, content: string) => ({ role: "user", content, id });
  const first = await put(saver, thread("gone"), { messages: [said("1", "a"), said("2", "b")] });
  await daemon.client().forget({ context: "langgraph/gone", all: true, now: true });
  const messages = [said("2", "edited"), said("3", "c")];
  await expect(put(saver, first, { messages })).rejects.toThrow(/forgotten during this run/);
  expect((await saver.client.show({ context: "langgraph/gone" })).messages).toEqual([]);
});
