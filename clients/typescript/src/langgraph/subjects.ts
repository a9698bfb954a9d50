import type { RunnableConfig } from "@langchain/core/runnables";

import { InvalidError } from "../errors.js";

/** Whom a run is about: the value of `key` in its configuration, metadata or runtime context. */
export function subjectIn(
  config: RunnableConfig & { context?: Record<string, unknown> },
  key: string | undefined,
): string | undefined {
  if (key === undefined) return undefined;
  const id: unknown = config.configurable?.[key] ?? config.metadata?.[key] ?? config.context?.[key];
  if (id === undefined || id === null) return undefined;
  if (typeof id === "string" || typeof id === "number" || typeof id === "bigint") return String(id);
  // As text, all plain objects are the same, and would make every user one person.
  throw new InvalidError(`the run's '${key}' can't be a subject's id; pass a string or a number`);
}
