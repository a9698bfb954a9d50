import type { RunnableConfig } from "@langchain/core/runnables";

import { InvalidError } from "../errors.js";

const CARRIED = "__ctxvc_subject";

/** The value of `key` in a run's runtime context, or else its configuration or metadata. */
export function subjectIn(
  config: RunnableConfig & { context?: Record<string, unknown> },
  key: string | undefined,
): string | undefined {
  if (key === undefined) return undefined;
  const { context, configurable, metadata } = config;
  const id = (context?.[key] ??
    configurable?.[key] ??
    metadata?.[key] ??
    configurable?.[CARRIED]) as { toString(): string } | undefined;
  const text = id?.toString();
  // Many users would share each of these texts, and so be taken for one person.
  if (text === "" || text === "[object Object]" || Number.isNaN(id)) {
    throw new InvalidError(`the run's '${key}' can't be a subject's id; pass a string or a number`);
  }
  return text;
}

/** Members for each config that a saver hands out, so that a write with it names its caller. */
export function carried(subject: string | undefined): Record<string, string> {
  return subject === undefined ? {} : { [CARRIED]: subject };
}
