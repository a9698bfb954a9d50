// How a checkpoint's channels lie in a commit, and the commit that makes the next one.

import type { Client } from "../client.js";
import { ConflictError, DeniedError, InvalidError } from "../errors.js";
import { stringify, type Json, type JsonObject } from "../json.js";
import type { State } from "../state.js";
import { factChanges, messageChanges, same } from "./changes.js";
import type { CheckpointRecord, TaskWrites } from "./record.js";

/** Tells channels from the facts of people and jobs. The id is too short for `forget` to cut. */
const SOURCE = "api:lg";
/** These last one step, as do the triggers, which are null. A fact would cost two changes. */
const FLEETING = new Set(["__start__", "__pregel_tasks"]);
/** A larger one is a fact after all, and leaves the metadata's room to the early writes. */
const MAX_FLEETING_LENGTH = 64 * 1024;

/** A checkpoint with its encoded channels. */
export interface Checkpointed {
  record: CheckpointRecord;
  facts: ReadonlyMap<string, Json>;
  messages: readonly JsonObject[];
}

/** The branch as it was last read or written from here. A commit `expect`s it, so it may be stale. */
export interface Head {
  commit: string;
  epoch: number;
  /** The saver's own. */
  facts: ReadonlyMap<string, Json>;
  others: ReadonlyMap<string, State["facts"][string]>;
  messages: readonly JsonObject[];
  messageIds: readonly string[];
  /** If the commit holds a checkpoint. */
  record?: CheckpointRecord | undefined;
}

export const NEW_CONTEXT: Head = {
  commit: "none",
  epoch: 0,
  facts: new Map(),
  others: new Map(),
  messages: [],
  messageIds: [],
};

export function headOf(state: State, record?: CheckpointRecord): Head {
  const facts = new Map<string, Json>();
  const others = new Map<string, State["facts"][string]>();
  for (const [key, fact] of Object.entries(state.facts)) {
    if (fact.source === SOURCE && !fact.inherited_from) facts.set(key, fact.value);
    else others.set(key, fact);
  }
  const { commit, epoch, messages, message_ids: messageIds } = state;
  return { commit, epoch, facts, others, messages, messageIds, record };
}

export function checkpointIn({ facts, messages }: Head, record: CheckpointRecord): Checkpointed {
  return { record, facts: new Map([...facts, ...Object.entries(record.c ?? {})]), messages };
}

export function plan(head: Head, wanted: Checkpointed, pw: TaskWrites[] | undefined) {
  const facts = new Map<string, Json>();
  const aside: [string, Json][] = [];
  let agrees = false;
  for (const [key, value] of wanted.facts) {
    if (value === null || (FLEETING.has(key) && stringify(value).length <= MAX_FLEETING_LENGTH)) {
      aside.push([key, value]);
    } else if (same(head.others.get(key)?.value, value)) {
      aside.push([key, value]); // Setting it might change nothing, and leave it the other's.
      agrees = true;
    } else {
      facts.set(key, value);
    }
  }
  const { messages } = wanted;
  const record = { ...wanted.record, c: aside[0] && Object.fromEntries(aside), pw };
  const { kept, ...edits } = messageChanges(head.messages, head.messageIds, messages);
  const { set, remove } = factChanges(head.facts, facts);
  const keys = Object.keys(set);
  const taken = keys.filter((key) => head.others.has(key));
  const others = taken[0]
    ? new Map([...head.others].filter(([key]) => !facts.has(key)))
    : head.others;
  return {
    changes: {
      expect: head.commit,
      metadata: { lg: record },
      ...edits,
      ...(keys.length + remove.length > 0 && { set, remove, source: SOURCE }),
    },
    after: { epoch: head.epoch, facts, others, messages, messageIds: kept, record },
    /** A channel that can be set only by force. */
    outranked: taken.find((key) => head.others.get(key)!.source.startsWith("user:")),
    /** Whether it may send again some of what is stored. */
    rewrites:
      agrees ||
      edits.replace.length > 0 ||
      (edits.append.length > 0 && edits.remove_messages.length > 0) ||
      keys.some((key) => head.facts.has(key) || head.others.has(key)),
  };
}

/** Throws a `ConflictError` only if the branch has moved. */
export async function write(
  client: Client,
  context: string,
  { changes, after, outranked }: ReturnType<typeof plan>,
  subject: string | undefined,
): Promise<Head> {
  const refusal = (key: string, why: string) =>
    `a checkpoint of ${context} can't change the channel '${key}': ${why}`;
  const request = { context, subject, ...changes, ...(outranked !== undefined && { force: true }) };
  const done = await client.commit(request, { idempotent: true }).catch((error: unknown) => {
    if (error instanceof DeniedError && outranked !== undefined) {
      const cure = "unset that key, or use a token with --authority user";
      throw new DeniedError(refusal(outranked, `a user has set it, and ${error.message}; ${cure}`));
    }
    const lost = error instanceof ConflictError && error.conflict.lost?.[0];
    throw lost ? new InvalidError(refusal(lost.key, lost.message)) : error;
  });
  if (done.lost?.[0]) throw new InvalidError(refusal(done.lost[0].key, done.lost[0].message));
  const messageIds = after.messageIds.concat(done.message_ids ?? []);
  return { ...after, commit: done.commit, messageIds };
}
