// Copies threads from one saver to another.

import type { RunnableConfig } from "@langchain/core/runnables";
import type {
  BaseCheckpointSaver,
  ChannelVersions,
  CheckpointTuple,
  PendingWrite,
} from "@langchain/langgraph-checkpoint";

import { InvalidError } from "../errors.js";
import { mapValues } from "./codec.js";

type Saver = BaseCheckpointSaver<number | string>;

/** The key of `configurable` that tells the target that a checkpoint is a copy. */
export const IS_COPY = "__ctxvc_is_copy";

/** Python's savers write a version as a long text: a number, and random digits. */
export function versionNumber(version: number | string): number {
  return typeof version === "string" ? parseInt(version, 10) || 0 : version;
}

export async function copyThreads(
  source: Saver,
  target: Saver,
  threadIds: string[] | undefined,
): Promise<number> {
  let count = 0;
  const problems = new Map<string | undefined, string>();
  for (const scope of threadIds?.map((thread_id) => ({ thread_id })) ?? [{}]) {
    const places: Record<string, string>[] = [];
    for await (const { config } of source.list({ configurable: scope })) {
      places.push(config.configurable as Record<string, string>);
    }
    const orderOf = (place: Record<string, string>) => `${place.thread_id} ${place.checkpoint_id}`;
    places.sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1));
    for (const configurable of places) {
      const thread = configurable.thread_id;
      const found = problems.has(thread) ? undefined : await source.getTuple({ configurable });
      try {
        if (found && (await copyCheckpoint(found, target))) count++;
      } catch (error) {
        if (!(error instanceof InvalidError)) throw error;
        problems.set(thread, `thread '${thread}': ${error.message}`);
      }
    }
  }
  if (problems.size > 0) {
    throw new InvalidError(
      `copied all but ${problems.size} of the threads; to take one afresh, delete it here ` +
        `first. ${[...problems.values()].slice(0, 10).join("; ")}`,
    );
  }
  return count;
}

/** Returns whether the target lacked it. */
async function copyCheckpoint(found: CheckpointTuple, target: Saver): Promise<boolean> {
  const { checkpoint, metadata, pendingWrites = [] } = found;
  // The subject may be named in the metadata.
  const about = { metadata: { ...metadata } } as RunnableConfig;
  const own = await target.getTuple(found.config);
  if (!own) {
    const numbered = (versions: ChannelVersions) => mapValues(versions, versionNumber);
    const channel_versions = numbered(checkpoint.channel_versions);
    const versions_seen = mapValues(checkpoint.versions_seen, numbered);
    const checkpoint_id = found.parentConfig?.configurable?.checkpoint_id as string | undefined;
    const parent = {
      ...about,
      configurable: { ...found.config.configurable, checkpoint_id, [IS_COPY]: true },
    };
    const copy = { ...checkpoint, channel_versions, versions_seen };
    await target.put(parent, copy, metadata!, channel_versions);
  }
  if ((own?.pendingWrites?.length ?? 0) >= pendingWrites.length) return !own;
  const byTask = new Map<string, PendingWrite[]>();
  for (const [task, channel, value] of pendingWrites) {
    byTask.set(task, [...(byTask.get(task) ?? []), [channel, value]]);
  }
  // The metadata names who made the checkpoint, and someone else may have resumed it.
  const wasResumed = pendingWrites.some(([, channel]) => channel === "__resume__");
  // A saver doesn't tell a task's path, which orders the writes, so their order stands in.
  for (const [order, [task, writes]] of [...byTask].entries()) {
    await target.putWrites(
      { ...found.config, ...(!wasResumed && about) },
      writes,
      task,
      String(order).padStart(6, "0"),
    );
  }
  return !own;
}
