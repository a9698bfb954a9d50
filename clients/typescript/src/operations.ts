import type { OPERATIONS } from "./traits.js";
import type { Calls, Nothing } from "./types.js";

/** What a second copy of a request would do, which decides whether it may be sent again. */
type Effect =
  | "read"
  | "idempotent" // The same as the first.
  | "keyed" // Nothing, given a request id.
  | "once"; // Something else, so it is never sent again.

export interface Operation<Name extends keyof Calls = keyof Calls> {
  /** Its path under `/v1/`. */
  readonly name: Name;
  readonly effect: Effect;
  /** The member that `CTXVC_BRANCH` fills in. */
  readonly ambient?: "branch" | "rev" | "to";
  /** The call only reads if this member is not given. */
  readonly reads_without?: "name" | "note" | "action";
  /** The call only reads if this member is true. */
  readonly reads_with?: "dry_run";
  /** The request names the author of a write. */
  readonly author?: true;
  /** It takes as long as the store is large. */
  readonly slow?: true;
}

export interface CallOptions {
  /** Stops the wait. A write that was already sent may still happen. */
  signal?: AbortSignal;
  /**
   * Says that a repeat of this write is harmless, so that it is retried with no request id for
   * the daemon to store. With `expect`, a repeat is answered with a conflict.
   */
  idempotent?: boolean;
}

/** With no context, `verify` covers the store. */
type RequestOf<Name extends keyof Calls> = Name extends "verify"
  ? Partial<Calls[Name][0]>
  : Calls[Name][0];

type Method<Name extends keyof Calls> =
  Nothing extends RequestOf<Name>
    ? (request?: RequestOf<Name>, options?: CallOptions) => Promise<Calls[Name][1]>
    : (request: RequestOf<Name>, options?: CallOptions) => Promise<Calls[Name][1]>;

export type Methods = {
  [Key in keyof typeof OPERATIONS]: Method<(typeof OPERATIONS)[Key]["name"]>;
};
