// What each operation answers. schemas/ctxvc.capnp says what the members mean. Times are RFC 3339.

import type { Failure } from "./errors.js";
import type { Json, JsonObject } from "./json.js";

export type Layer = "session" | "task" | "knowledge";
export type Trust = "verified" | "inferred" | "unverified";

export interface Page {
  next?: string;
}

export interface About {
  version: string;
  format: number;
  pid: number;
}

export interface Fact {
  value: Json;
  weight: number;
  trust: Trust;
  source: string;
  layer: Layer;
  kind: string;
  turn: number;
  decay: number;
  confidence: number;
  span?: Json;
  observed_at: string;
  valid_until?: string;
  priority: number;
  pii: boolean;
  derived_from?: string[];
  inherited_from?: string;
  when?: Json;
}

export interface KeyedFact extends Fact {
  key: string;
}

export interface Link {
  context: string;
  rev: string;
  canary?: string;
  percent?: number;
  shadow?: boolean;
}

export interface Snapshot extends Page {
  commit: string;
  parents: string[];
  turn: number;
  facts: Record<string, Fact>;
  deprecated: Record<string, { reason: "expired" | "faded" | "deprecated" }>;
  messages: JsonObject[];
  message_ids: string[];
  incarnation: string;
  epoch: number;
  since?: string;
  reset?: boolean;
  removed?: string[];
  removed_messages?: string[];
  inherits?: Link[];
}

export interface Committed {
  commit: string;
  turn: number;
  message_ids?: string[];
  replayed?: boolean;
  unchanged?: boolean;
  state?: Snapshot;
  lost?: Decision[];
  prompt?: Prompt;
  prompt_failure?: Failure;
}

export interface Conflict {
  message: string;
  head?: string;
  conflicts?: { key: string; base: Json; ours: Json; theirs: Json; absent?: string[] }[];
  lost?: Decision[];
}

export interface Ref {
  name: string;
  commit: string;
  turn: number;
  expires_at?: string;
}

export interface Refs extends Page {
  branches?: Ref[];
  tags?: Ref[];
}

export interface Notes extends Page {
  commit: string;
  notes: { note: Json; author: string; time: string }[];
}

export interface CommitInfo {
  commit: string;
  parents: string[];
  turn: number;
  time: string;
  author: string;
  message: string;
  summary: string;
  metadata?: Json;
  branches?: string[];
  tags?: string[];
  housekeeping?: boolean;
  scheduled?: boolean;
  sealed?: boolean;
}

export interface Log extends Page {
  commits: CommitInfo[];
}

export interface Diff extends Page {
  from: string;
  to: string;
  added: Record<string, Fact>;
  removed: Record<string, Fact>;
  changed: Record<string, { before: KeyedFact; after: KeyedFact }>;
  messages: {
    added: JsonObject[];
    removed: JsonObject[];
    added_ids: string[];
    removed_ids: string[];
  };
  policy_changed?: boolean;
  inherits_changed?: boolean;
}

export type WatchEvent =
  ({ event: "commit" } & CommitInfo) | { event: "dropped" | "epoch" | "alert"; notice?: Notice };

export interface Events {
  events: WatchEvent[];
  cursor: string;
}

export interface Imported {
  added: number;
  replaced: number;
  present: number;
}

export interface Transcript extends Page {
  id: string;
  messages: JsonObject[];
}

export interface ContextInfo {
  name: string;
  updated_at: string;
  expires_at?: string;
}

export interface Contexts extends Page {
  contexts: ContextInfo[];
}

export interface Dropped {
  dropped: string;
}

export interface Verified {
  ok: boolean;
  contexts: number;
  commits: number;
  values: number;
  damage: { context: string; problem: string }[];
}

export interface Collected {
  commits_removed: number;
  bytes_before: number;
  bytes_after: number;
}

export interface Decision {
  key: string;
  verdict: "kept" | "replaced" | "held";
  rule: string;
  standing: { value?: Json; source: string };
  offered: { value?: Json; source: string };
  message: string;
  time?: string;
  branch?: string;
  author?: string;
  commit?: string;
}

export interface Finding {
  key: string;
  rule: string;
  value?: Json;
  message: string;
}

export interface Policy {
  commit: string;
  policy: string;
  schema?: Json;
}

export interface Validation {
  status: "green" | "yellow" | "red";
  errors: Finding[];
  warnings: Finding[];
  commit: string;
}

export interface Review extends Page {
  commit: string;
  conflicts: { key: string; standing: KeyedFact; offered?: KeyedFact; offered_by: string }[];
  doubtful: KeyedFact[];
  unverified: KeyedFact[];
  holds: Finding[];
}

export interface Notice {
  kind: string;
  time: string;
  receipt?: number;
  key?: string;
  detector?: string;
  message: string;
}

export interface Receipt {
  receipt?: number;
  context: string;
  scope: "key" | "text" | "context";
  key?: string;
  status: "planned" | "hidden" | "erasing" | "erased" | "restored";
  reason: string;
  author: string;
  requested_at?: string;
  erase_at?: string;
  settled_at?: string;
  values_removed: number;
  values_redacted: number;
  may_remain_in?: string;
}

export interface Audit extends Page {
  decisions: Decision[];
  erasures: Receipt[];
  alerts: Notice[];
}

export interface Forgotten {
  contexts: number;
  receipts: (Receipt & {
    facts: string[];
    messages: number;
    copies_left: number;
    names_left: string[];
  })[];
  short_values: number;
}

export interface Restored extends Committed {
  receipts?: Receipt[];
}

export interface Prompt {
  text?: string;
  system?: string;
  messages?: JsonObject[];
  tokens: number;
  omitted: { messages: number; facts: number; shortened: number };
  warnings?: Finding[];
  receipt: Json;
  spent: { budget: number; system: number; summaries: number; facts: number; history: number };
}

export interface Why {
  commit: string;
  trace_id?: string;
  relied_on?: string[];
  exact: boolean;
  note?: string;
  receipt?: Json;
  prompt?: Prompt;
}

export interface Blamed {
  value: Json;
  commit: string;
  turn: number;
  time: string;
  source: string;
  trust: Trust;
  author: string;
  message: string;
  inherited_from?: string;
}

export interface Blame extends Page {
  facts: Record<string, Blamed>;
}

export interface Hit {
  context: string;
  commit: string;
  snippet: string;
  score: number;
  turn: number;
  key?: string;
  message_id?: string;
}

export interface Hits {
  hits: Hit[];
  total: number;
}

export interface Grant {
  id: string;
  name: string;
  prefix?: string;
  read_only: boolean;
  authority: "user" | "api" | "model" | "web";
  no_main: boolean;
  expires_at?: string;
}

export interface NewToken extends Grant {
  token: string;
}

export interface Tokens {
  tokens: Grant[];
}

export interface Backup {
  backup?: number;
  time: string;
  contexts: number;
  bytes: number;
  bytes_added: number;
  erasures: number;
  removed: number;
}

export interface Inventory {
  /** Base64. */
  inventory: string;
}

export interface BundlePart extends Page {
  /** Base64. */
  data: string;
}

export interface Unbundled {
  upload?: string;
  context?: string;
  commits: number;
  notes: number;
  erasures: number;
  refs?: { name: string; commit: string; outcome: string; kept_as?: string }[];
  inherits?: string[];
}

export interface Retained {
  dry_run?: boolean;
  contexts_dropped: number;
  contexts_trimmed: number;
  commits_removed: number;
  contexts: {
    name: string;
    action: "dropped" | "trimmed" | "spared";
    commits_removed?: number;
    reason?: string;
  }[];
}

export interface Status extends About {
  ready: boolean;
  problems: string[];
  started_at: string;
  contexts: number;
  disk_bytes: number;
  memory_bytes: number;
  cache_bytes: number;
  cache_bytes_max: number;
  connections: number;
  calls: number;
  failures: number;
  scheduler_lag?: string;
  erasures_overdue: number;
}

export interface DiskUse extends Page {
  contexts: { name: string; bytes: number }[];
}

export interface Refreshed extends Committed {
  fields: Record<
    string,
    { source: string; status: "fresh" | "fallback" | "unavailable"; problem?: string }
  >;
}

export interface Arm {
  commits_accepted: number;
  commits_refused: number;
  validations: number;
  red: number;
  successes: number;
  failures: number;
}

export interface Rollout {
  link: Link;
  since?: string;
  stable: Arm;
  canary: Arm;
  shadowed: number;
  differences: number;
  committed?: Committed;
}

export type FeedbackKind = "success" | "failure" | "wrong_fact" | "missed_step" | "wrong_tone";

export interface DigestGroup {
  name: string;
  held_by?: string;
  reports: number;
  named: number;
  wrong_fact: number;
  missed_step: number;
  wrong_tone: number;
  successes: number;
  examples: { context: string; commit: string; kind: FeedbackKind; text?: string }[];
}

export interface Digest {
  reports: number;
  replies: number;
  without_receipt: number;
  facts: DigestGroup[];
  sources: DigestGroup[];
  partial?: boolean;
}

export type Standing = "unknown" | "good" | "off_aim" | "alert";

/** Each is null where there is nothing to count. */
export interface Figures {
  required_share: number | null;
  knowledge_age_seconds: number | null;
  red_share: number | null;
  verified_share: number | null;
  conflict_share: number | null;
  settled_share: number | null;
  entity_density: number | null;
}

export interface Health extends Figures {
  status: Standing;
  contexts: number;
  sampled?: boolean;
  checks: Record<
    keyof Figures,
    {
      status: Standing;
      count: number;
      higher_is_better: boolean;
      aim: number;
      alert_at: number | null;
    }
  >;
  trend: (Figures & { time: string })[];
  alerts: (Notice & { context?: string })[];
}

export interface Inspector {
  url: string;
  token: string;
  expires_at?: string;
}
