// A thread's context is PREFIX/THREAD, or with no prefix the thread's id itself.

export interface Place {
  thread_id: string;
  checkpoint_ns: string;
}

export function contextOf(prefix: string | null, threadId: string): string {
  return prefix === null ? threadId : `${prefix}/${escape(threadId)}`;
}

/** The thread that a context under the prefix is, or is directly under. Undefined for any other. */
export function threadOf(prefix: string | null, context: string): string | undefined {
  if (prefix === null) return context;
  const [thread = "", ...below] = context.slice(prefix.length + 1).split("/");
  const isOurs = thread !== "" && below.length < 2 && escape(unescape(thread)) === thread;
  return isOurs ? unescape(thread) : undefined;
}

/** Besides `%` and `/`, escapes halves of surrogate pairs, which UTF-8 has no form for. */
function escape(segment: string): string {
  return segment.replace(/[%/\p{Surrogate}]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16).toUpperCase();
    return code.length > 2 ? `%u${code}` : `%${code}`;
  });
}

function unescape(segment: string): string {
  return segment.replace(/%(25|2F|uD[\dA-F]{3})/g, (_, code: string) =>
    String.fromCharCode(parseInt(code.replace("u", ""), 16)),
  );
}
