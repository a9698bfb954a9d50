// What each operation takes. schemas/ctxvc.capnp says what the members mean.

import type { FeedbackKind, Grant, Layer, Trust } from "./answers.js";

/** Such as `500ms`, `90s`, `5m`, `24h` or `7d`. */
export type Duration = string;
/** RFC 3339, if it is text. */
export type Time = string | Date;

export interface ContextRequest {
  context: string;
}

export interface Paged {
  /** Without it, all pages are joined. `""` asks for the first, and an answer's `next` for more. */
  page?: string;
}

export interface RevisionRequest extends ContextRequest, Paged {
  rev?: string;
}

export interface WriteRequest extends ContextRequest {
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  /** Write only if the branch is still at this commit; `none` means only if the context is new. */
  expect?: string;
  /** A new one by default. */
  request_id?: string;
  force?: boolean;
}

export interface FactInput {
  value: unknown;
  layer?: Layer;
  kind?: string;
  source?: string;
  trust?: Trust;
  confidence?: number;
  span?: unknown;
  observed_at?: Time;
  ttl?: Duration;
  valid_until?: Time;
  priority?: number;
  pii?: boolean;
  derived_from?: readonly string[];
  /** A condition, as in a policy. The fact applies only while it holds for the reader. */
  when?: unknown;
}

export interface RenderOptions {
  budget?: number;
  format?: "xml" | "openai" | "anthropic";
}

export interface TurnRequest extends WriteRequest {
  append?: readonly object[];
  replace?: readonly { id: string; message: object }[];
  remove_messages?: readonly string[];
  set?: Readonly<Record<string, FactInput>>;
  remove?: readonly string[];
  strict?: boolean;
  next_turn?: boolean;
  source?: string;
  render?: RenderOptions;
  receipt?: unknown;
  trace_id?: string;
  relied_on?: readonly string[];
}

export interface Since {
  since?: string;
  epoch?: number;
}

export interface CommitRequest extends TurnRequest, Since {
  read?: boolean;
}

export interface FactRequest extends WriteRequest {
  key: string;
  source?: string;
}

export interface SetRequest extends FactRequest, FactInput {
  next_turn?: boolean;
}

export interface AppendRequest extends WriteRequest {
  role: string;
  text: string;
  next_turn?: boolean;
}

export interface ShowRequest extends RevisionRequest, Since {}

export interface GetRequest extends ContextRequest {
  key: string;
  rev?: string;
}

export interface LogRequest extends RevisionRequest {
  limit?: number;
  all?: boolean;
  key?: string;
  author?: string;
  since?: Time;
  until?: Time;
}

export interface DiffRequest extends ContextRequest, Paged {
  from: string;
  to?: string;
}

export interface RefRequest extends RevisionRequest {
  name?: string;
  ttl?: Duration;
  delete?: boolean;
}

export interface MergeRequest extends WriteRequest {
  rev: string;
  strategy?: "ours" | "theirs" | "rules";
}

export interface NoteRequest extends RevisionRequest {
  note?: unknown;
  author?: string;
  request_id?: string;
}

export interface ImportRequest extends ContextRequest {
  position?: number;
  messages: readonly object[];
  author?: string;
}

export interface ListRequest extends Paged {
  prefix?: string;
  containing?: string;
}

export interface ExpireRequest extends ContextRequest {
  ttl?: Duration;
}

export interface WatchRequest extends ContextRequest {
  branch?: string;
  since?: string;
  cursor?: string;
  wait?: Duration;
}

export interface PolicyRequest extends WriteRequest {
  policy: string;
  name?: string;
}

export interface ResolveRequest extends FactRequest {
  choice?: "accept" | "reject";
  value?: unknown;
}

export interface AuditRequest extends ContextRequest, Paged {
  key?: string;
}

export interface RestoreRequest extends WriteRequest {
  key?: string;
  source?: string;
  receipt?: number;
}

export interface ForgetRequest {
  context?: string;
  prefix?: string;
  key?: string;
  text?: string;
  all?: boolean;
  reason?: string;
  author?: string;
  after?: Duration;
  now?: boolean;
  dry_run?: boolean;
}

export interface RenderRequest extends ContextRequest, RenderOptions {
  rev?: string;
}

export interface InheritRequest extends WriteRequest {
  from: string;
  rev?: string;
  remove?: boolean;
  canary?: string;
  percent?: number;
  shadow?: boolean;
}

export interface BlameRequest extends RevisionRequest {
  key?: string;
}

export interface SearchRequest {
  text: string;
  context?: string;
  prefix?: string;
  history?: boolean;
  limit?: number;
}

export interface TokenRequest extends Partial<Omit<Grant, "id" | "expires_at">> {
  expires_at?: Time;
  ttl?: Duration;
}

export interface RevokeRequest {
  id: string;
}

export interface BackupRequest {
  /** An absolute path on the daemon's machine. */
  folder: string;
  ledger_only?: boolean;
  keep?: number;
}

export interface BundleRequest extends ContextRequest {
  /** The receiver's, as `inventory` gave it. */
  inventory?: string;
  erasures_only?: boolean;
  page?: string;
}

export interface UnbundleRequest extends Partial<ContextRequest> {
  /** Base64. */
  data: string;
  upload?: string;
  more?: boolean;
  force?: boolean;
  within?: string;
}

export interface RetainRequest {
  prefix?: string;
  drop_idle?: Duration;
  trim_after?: Duration;
  dry_run?: boolean;
}

export interface RefreshRequest extends WriteRequest {
  sources?: readonly string[];
}

export interface RolloutRequest extends WriteRequest {
  from?: string;
  action?: "promote" | "withdraw";
}

export interface FeedbackRequest extends ContextRequest {
  kind: FeedbackKind;
  rev?: string;
  text?: string;
  key?: string;
  author?: string;
  request_id?: string;
}

export interface ScopeRequest extends Partial<ContextRequest> {
  prefix?: string;
  since?: Time;
}
