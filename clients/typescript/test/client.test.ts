import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";

import { ConflictError, InvalidError, NotFoundError } from "ctxvc";
import { afterAll, describe, expect, test, vi } from "vitest";

import { OPERATIONS } from "../src/traits.js";
import { Daemon } from "./daemon.js";
import { seeded, startRelay } from "./support.js";

const daemon = await Daemon.start();
afterAll(() => daemon.remove());
const client = daemon.client();
const said = (content: string) => ({ role: "user", content });

describe("operations", () => {
  test("are those of the daemon's OpenAPI document, with the same request ids", async () => {
    const document = await daemon.openapi();
    const paths = Object.keys(document.paths).filter((path) => path.startsWith("/v1/"));
    const operations = Object.values(OPERATIONS);
    expect(operations.map(({ name }) => `/v1/${name}`).sort()).toEqual(paths.sort());

    for (const [method, { name, effect }] of Object.entries(OPERATIONS)) {
      const snakeCase = method.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
      expect(snakeCase).toBe(document.paths[`/v1/${name}`].post.operationId);
      let { schema } = document.paths[`/v1/${name}`].post.requestBody.content["application/json"];
      if (schema.$ref) schema = document.components.schemas[schema.$ref.split("/").pop()];
      // `attach` takes one among the options of every write, but is safe to repeat without it.
      // The halves of a call to a model have those options too, and refuse it.
      const takesId = effect === "keyed" || name === "attach" || name.startsWith("call/");
      expect("request_id" in (schema.properties ?? {}), name).toBe(takesId);
    }
  });

  test("send a file up and down in parts", async () => {
    const data = Buffer.concat([Buffer.from("%PDF-1.7"), randomBytes(700_000)]);
    const stream = Readable.from([data.subarray(0, 5), data.subarray(5)]);
    const { id = "", type, size } = await client.upload({ context: "files" }, stream);
    expect([type, size]).toEqual(["application/pdf", data.length]);
    expect(data.equals(await buffer(client.download({ context: "files", id })))).toBe(true);
  });

  test("write and read a context", async () => {
    const context = "basics";
    const first = await client.append({ context, role: "user", text: "Euros, please." });
    await client.set({ context, key: "currency", value: "EUR", kind: "preference", ttl: "1h" });
    expect(await client.get({ context, key: "currency" })).toMatchObject({
      value: "EUR",
      kind: "preference",
    });
    expect(Object.keys((await client.diff({ context, from: first.commit })).added)).toEqual([
      "currency",
    ]);
    await client.unset({ context, key: "currency" });
    expect((await client.log({ context })).commits).toHaveLength(3);
    expect((await client.exportMessages({ context })).messages).toEqual([said("Euros, please.")]);
    expect((await client.verify()).ok).toBe(true);
  });

  test("fail with typed errors", async () => {
    const context = "errors";
    await expect(client.show({ context })).rejects.toThrow(NotFoundError);
    const { commit } = await client.commit({ context, append: [said("a")] });
    await expect(client.set({ context, key: "k", value: 1, ttl: "soon" })).rejects.toThrow(
      InvalidError,
    );
    const stale = client.commit({ context, append: [said("b")], expect: "none" });
    await expect(stale).rejects.toThrow(ConflictError);
    await expect(stale).rejects.toMatchObject({ conflict: { head: commit } });
  });

  test("keep big integers, lone surrogates and awkward keys", async () => {
    const value = {
      big: [2n ** 64n, -(2n ** 53n) - 1n],
      floats: [1e21, 2 ** 60, 0.12345678901234568, Number.MAX_SAFE_INTEGER],
      text: 'half \ud83d, "[12345678901234567890]" \\',
    };
    const set = Object.fromEntries([["__proto__", { value }]]);
    await client.turn({ context: "exact", set });
    const { state } = await client.turn({ context: "exact", next_turn: true });
    expect(Object.entries(state.facts)).toMatchObject([["__proto__", { value }]]);
    expect(daemon.command("get", "exact", "__proto__")).toContain("18446744073709551616");
  });

  test.each([NaN, Infinity, new Map(), new Set(), new Uint8Array(1)])(
    "refuse %s, which JSON would lose",
    async (value) => {
      await expect(client.set({ context: "lossy", key: "k", value })).rejects.toThrow(/'value' is/);
    },
  );

  test("may overlap", async () => {
    const texts = Array.from({ length: 200 }, (_, n) => String(n));
    await Promise.all(texts.map((text) => client.turn({ context: "many", append: [said(text)] })));
    const { messages } = await client.state({ context: "many" });
    expect(messages.map(({ content }) => content).sort()).toEqual(texts.sort());
  });

  test("follow CTXVC_BRANCH, on CTXVC_CONTEXT alone", async () => {
    await client.commit({ context: "ambient", append: [said("a")] });
    await client.branch({ context: "ambient", name: "side" });
    vi.stubEnv("CTXVC_BRANCH", "side");
    vi.stubEnv("CTXVC_CONTEXT", "ambient");
    const inside = daemon.client();
    await inside.commit({ context: "ambient", append: [said("b")] });
    await inside.commit({ context: "elsewhere", append: [said("c")] });
    expect((await inside.state({ context: "ambient" })).messages).toHaveLength(2);
    expect((await client.state({ context: "ambient" })).messages).toHaveLength(1);
    expect((await client.state({ context: "elsewhere" })).messages).toHaveLength(1);
    await expect(inside.importMessages({ context: "ambient", messages: [] })).rejects.toThrow(
      /only to main/,
    );
  });
});

describe("the cached state", () => {
  test("equals a whole read after any history", async () => {
    const context = "model";
    const random = seeded(7);
    const other = daemon.client();
    await other.commit({ context: "parent", set: { shared: { value: 0, kind: "summary" } } });
    let { state } = await client.turn({ context, append: [said("start")] });
    for (let step = 0; step < 400; step++) {
      const key = `k${random(6)}`;
      const id = state.message_ids[random(state.message_ids.length)];
      const kind = ["fact", "summary", "api"][random(3)];
      const layer = random(4) === 0 ? "knowledge" : "session";
      const steps = [
        () => client.turn({ context, append: [said(`turn ${step}`)] }),
        () => other.commit({ context, append: Array(random(24) + 1).fill(said(`batch ${step}`)) }),
        () => other.set({ context, key, value: `value ${step}`, kind, layer }),
        () => client.turn({ context, set: { [key]: { value: `value ${step}`, kind } } }),
        () => other.commit({ context, remove: [key], remove_messages: id ? [id] : [] }),
        () => id && other.commit({ context, replace: [{ id, message: said(`edit ${step}`) }] }),
        () => state.facts[key] && other.deprecate({ context, key }),
        () => step > 20 && other.rollback({ context, rev: "main~3" }),
        () => step % 3 === 0 && other.forget({ context, text: `turn ${random(step + 1)}` }),
        () => step % 5 === 0 && other.inherit({ context, from: "parent" }),
        () => other.commit({ context: "parent", next_turn: true }),
      ];
      await steps[random(steps.length)]();

      state = await client.state({ context });
      const whole = await other.show({ context });
      for (const fact of Object.values(whole.facts)) fact.weight = expect.closeTo(fact.weight, 9);
      // The scheduler may have recorded a fading, here or in the parent, between the two reads.
      expect(state, `step ${step}`).toEqual({
        ...whole,
        commit: state.commit,
        parents: state.parents,
        epoch: state.epoch,
      });
    }
  });

  test("is not fetched twice", async () => {
    const relay = await startRelay(daemon);
    const watched = daemon.client({ address: relay.address });
    await watched.turn({ context: "thrift", append: [said("the first")] });
    relay.received = "";
    const { state } = await watched.turn({ context: "thrift", append: [said("the second")] });
    expect(state.messages).toEqual([said("the first"), said("the second")]);
    expect(relay.received).not.toContain("the first");
  });

  test("is let go of past the bound", async () => {
    const relay = await startRelay(daemon);
    const watched = daemon.client({ address: relay.address, cacheBytes: 30_000 });
    for (const context of ["old", "new"]) {
      await watched.turn({ context, append: [said(context.repeat(3000))] });
    }
    relay.received = "";
    await watched.state({ context: "new" });
    await watched.state({ context: "old" });
    expect(relay.received).not.toContain("newnew");
    expect(relay.received).toContain("oldold");
  });

  test("can't be changed by a caller", async () => {
    const mine = { role: "user", content: ["a"] };
    const { state } = await client.turn({ context: "frozen", append: [mine] });
    mine.content.push("b");
    expect(() => state.messages[0].content.push("c")).toThrow(TypeError);
    expect(() => state.messages.pop()).toThrow(TypeError);
    expect((await client.state({ context: "frozen" })).messages[0].content).toEqual(["a"]);
  });

  test("starts afresh when the name is used again", async () => {
    await client.turn({ context: "reborn", append: [said("before")] });
    await daemon.client().drop({ context: "reborn" });
    const { state } = await client.turn({ context: "reborn", append: [said("after")] });
    expect(state.messages).toEqual([said("after")]);
  });

  test("is whole when it spans pages", async () => {
    const append = Array.from({ length: 5 }, (_, n) => said(String(n).repeat(2 << 20)));
    const { state } = await client.turn({ context: "paged", append });
    expect(state.messages.map(({ content }) => content.at(-1)).join("")).toBe("01234");
  });
});

describe("a sandbox", () => {
  const branches = async (context: string) =>
    (await client.branch({ context })).branches.map(({ name }) => name);

  test("is merged when its work returns", async () => {
    const context = "merged";
    await client.set({ context, key: "refund", value: "asked" });
    const result = await client.sandbox({ context }, async (inside) => {
      await inside.set({ context, key: "refund", value: "approved" });
      return (await client.get({ context, key: "refund" })).value;
    });
    expect(result).toBe("asked");
    expect((await client.get({ context, key: "refund" })).value).toBe("approved");
    expect(await branches(context)).toEqual(["main"]);
  });

  test("is discarded when its work throws", async () => {
    const context = "discarded";
    await client.set({ context, key: "refund", value: "asked" });
    const work = client.sandbox({ context }, async (inside) => {
      await inside.set({ context, key: "refund", value: "approved" });
      throw new RangeError("no");
    });
    await expect(work).rejects.toThrow(RangeError);
    expect((await client.get({ context, key: "refund" })).value).toBe("asked");
    expect(await branches(context)).toEqual(["main"]);
  });

  test("is kept when its merge conflicts", async () => {
    const context = "kept";
    await client.set({ context, key: "refund", value: "asked" });
    const error = await client
      .sandbox({ context }, async (inside) => {
        await inside.set({ context, key: "refund", value: "approved" });
        await client.set({ context, key: "refund", value: "refused" });
      })
      .catch((thrown) => thrown);
    expect(error.conflict.conflicts).toMatchObject([{ ours: "refused", theirs: "approved" }]);
    const kept = await client.get({ context, key: "refund", rev: error.branch });
    expect(kept.value).toBe("approved");
  });
});
