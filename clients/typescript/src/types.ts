// The JSON forms of requests and answers, written by generate.js. schemas/ctxvc.capnp says what
// the members mean. Times are RFC 3339, and durations such as "90s" or "7d".

import type { Json, JsonObject } from "./json.js";

/** Each operation's request and answer, by its path under `/v1/`. */
export interface Calls {
  ping: [Nothing, About];
  stop: [Nothing, About];
  commit: [CommitRequest, Committed];
  show: [ShowRequest, Snapshot];
  get: [GetRequest, Fact];
  log: [LogRequest, Log];
  diff: [DiffRequest, Diff];
  branch: [RefRequest, Refs];
  tag: [RefRequest, Refs];
  merge: [MergeRequest, Committed];
  revert: [MergeRequest, Committed];
  rollback: [MergeRequest, Committed];
  note: [NoteRequest, Notes];
  import: [ImportRequest, Imported];
  export: [ExportRequest, Transcript];
  ls: [ListRequest, Contexts];
  expire: [ExpireRequest, ContextInfo];
  drop: [DropRequest, Dropped];
  watch: [WatchRequest, Events];
  verify: [ContextRequest, Verified];
  gc: [Nothing, Collected];
  "policy/set": [PolicyRequest, Committed];
  "policy/show": [RevisionRequest, Policy];
  validate: [RevisionRequest, Validation];
  review: [RevisionRequest, Review];
  resolve: [ResolveRequest, Committed];
  audit: [AuditRequest, Audit];
  deprecate: [FactRequest, Committed];
  restore: [RestoreRequest, Restored];
  forget: [ForgetRequest, Forgotten];
  render: [RenderRequest, Prompt];
  why: [WhyRequest, Why];
  inherit: [InheritRequest, Committed];
  blame: [BlameRequest, Blame];
  search: [SearchRequest, Hits];
  set: [SetRequest, Committed];
  unset: [FactRequest, Committed];
  append: [AppendRequest, Committed];
  "token/create": [TokenRequest, NewToken];
  "token/list": [Nothing, Grants];
  "token/revoke": [RevokeRequest, Grant];
  backup: [BackupRequest, Backup];
  inventory: [ContextRequest, Inventory];
  bundle: [BundleRequest, BundlePart];
  unbundle: [UnbundleRequest, Unbundled];
  retain: [RetainRequest, Retained];
  status: [Nothing, Status];
  du: [ListRequest, DiskUse];
  refresh: [RefreshRequest, Refreshed];
  rollout: [RolloutRequest, Rollout];
  feedback: [FeedbackRequest, Notes];
  digest: [ScopeRequest, Digest];
  health: [ScopeRequest, Health];
  ui: [TokenRequest, Inspector];
  attach: [AttachRequest, Attached];
  attachments: [RevisionRequest, Attachments];
  attachment: [AttachmentRequest, AttachmentPart];
  recall: [RecallRequest, Recalled];
  find_facts: [FindFactsRequest, FoundFacts];
  embed: [EmbedRequest, Unembedded];
  label: [LabelRequest, Labelled];
  "certificate/list": [CertificatesRequest, Certificates];
  "certificate/verify": [CertificateRequest, CertificateResult];
  "certificate/key": [TenantRequest, PublicKey];
  "checkpoint/get": [CheckpointQuery, FoundCheckpoint];
  "checkpoint/list": [CheckpointQuery, Checkpoints];
  "checkpoint/put": [CheckpointRequest, SavedCheckpoint];
  "checkpoint/write": [CheckpointRequest, SavedCheckpoint];
  "checkpoint/copy": [CopyThreadRequest, CheckpointCount];
  "checkpoint/remove": [RemoveCheckpointsRequest, CheckpointCount];
  "call/begin": [BeginCallRequest, BegunCall];
  "call/end": [EndCallRequest, Committed];
  proxy: [ProxyRequest, ProxyAccess];
  affected: [AffectedRequest, Affected];
  replay: [ReplayRequest, Replayed];
}

export interface About {
  version: string;
  format: number;
  pid: number;
}

export interface Affected {
  value?: Json;
  replies?: AffectedReply[];
  unchecked?: string[];
  next?: string;
}

export interface AffectedReply {
  context?: string;
  commit?: string;
  turn: number;
  time?: string;
  text?: string;
}

export interface AffectedRequest {
  context: string;
  key?: string;
  rev?: string;
  prefix?: string;
  since?: string | Date;
  until?: string | Date;
  page?: string;
}

export interface AppendRequest {
  context: string;
  role: string;
  text: string;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  next_turn?: boolean;
}

export interface AttachRequest {
  context: string;
  data: string;
  more?: boolean;
  upload?: string;
  name?: string;
  type?: string;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
}

export interface Attached {
  upload?: string;
  id?: string;
  type?: string;
  size?: number;
  name?: string;
  width?: number;
  height?: number;
  pages?: number;
  sha256?: string;
  commit?: string;
  unchanged?: boolean;
}

export interface Attachment {
  id: string;
  type: string;
  size: number;
  name?: string;
  width?: number;
  height?: number;
  pages?: number;
  sha256: string;
}

export interface AttachmentPart {
  id: string;
  type: string;
  size?: number;
  name?: string;
  width?: number;
  height?: number;
  pages?: number;
  sha256: string;
  data: string;
  next?: string;
}

export interface AttachmentRequest {
  context: string;
  id: string;
  page?: string;
}

export interface Attachments {
  attachments: Attachment[];
  next?: string;
}

export interface Audit {
  decisions: Decision[];
  erasures: Receipt[];
  alerts: Notice[];
  next?: string;
}

export interface AuditRequest {
  context?: string;
  key?: string;
  page?: string;
  prefix?: string;
}

export interface Backup {
  backup?: number;
  time: string;
  contexts: number;
  bytes: number;
  bytes_added: number;
  erasures: number;
  removed: number;
  folders?: BackupFolder[];
}

export interface BackupFolder {
  path?: string;
  problem?: string;
}

export interface BackupRequest {
  folder: string;
  ledger_only?: boolean;
  keep?: number;
  release?: boolean;
}

export interface BeginCallRequest {
  context: string;
  prefix?: string;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  provider?: string;
  body?: unknown;
  budget?: number;
  format?: "xml" | "openai" | "anthropic" | "responses" | "gemini" | "ai-sdk";
  recall_from?: string;
  no_recall?: boolean;
  inherit?: string;
}

export interface BegunCall {
  context?: string;
  call?: Json;
  body?: Json;
  receipt?: Json;
  warnings?: string[];
}

export interface Blame {
  facts: Record<string, BlameEntry>;
  next?: string;
}

export interface BlameEntry {
  value: Json;
  commit: string;
  turn: number;
  time: string;
  source: string;
  trust: "verified" | "inferred" | "unverified";
  author: string;
  message: string;
  inherited_from?: string;
  offered_in?: string;
  derived_from?: string[];
  span?: Json;
}

export interface BlameRequest {
  context: string;
  key?: string;
  rev?: string;
  page?: string;
  seen?: boolean;
}

export interface BundlePart {
  data: string;
  next?: string;
}

export interface BundleRequest {
  context: string;
  inventory?: string;
  page?: string;
  erasures_only?: boolean;
}

export interface CertificateRequest {
  certificate?: unknown;
  tenant?: string;
}

export interface CertificateResult {
  certificate?: Json;
}

export interface Certificates {
  certificates?: Json[];
  next?: string;
}

export interface CertificatesRequest {
  id?: string;
  pending?: boolean;
  tenant?: string;
  page?: string;
}

export interface CheckpointCount {
  count: number;
}

export interface CheckpointHeading {
  ns?: string;
  id: string;
  parent?: string;
  fields?: Json;
  metadata?: Json;
  commit?: string;
}

export interface CheckpointQuery {
  context: string;
  branch?: string;
  ns?: string;
  id?: string;
  cursor?: string;
  have?: readonly number[];
  before?: string;
  limit?: number;
  page?: string;
}

export interface CheckpointRequest {
  context: string;
  branch?: string;
  heading: CheckpointHeading;
  values?: unknown;
  unchanged?: unknown;
  messages?: readonly object[];
  drop?: readonly number[];
  writes?: readonly TaskWrites[];
  cursors?: readonly string[];
  comes_from?: CheckpointHeading;
  author?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  receipt?: unknown;
  is_copy?: boolean;
}

export interface Checkpoints {
  checkpoints: CheckpointHeading[];
  next?: string;
}

export interface Collected {
  commits_removed: number;
  bytes_before: number;
  bytes_after: number;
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
  depth: number;
  sealed?: boolean;
  scheduled?: boolean;
  arrived_at?: string;
}

export interface CommitRequest {
  context: string;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  append?: readonly object[];
  replace?: readonly CommitRequestReplacement[];
  remove_messages?: readonly string[];
  set?: Record<string, FactInput>;
  remove?: readonly string[];
  strict?: boolean;
  next_turn?: boolean;
  read?: boolean;
  since?: string;
  epoch?: number;
  source?: string;
  render?: RenderOptions;
  receipt?: unknown;
  trace_id?: string;
  relied_on?: readonly string[];
  tools?: unknown;
  settings?: unknown;
  within?: string;
}

export interface CommitRequestReplacement {
  id: string;
  message: object;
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
  conflicts?: ConflictCollision[];
  lost?: Decision[];
}

export interface ConflictCollision {
  key: string;
  base: Json;
  ours: Json;
  theirs: Json;
  absent?: string[];
}

export interface ContextInfo {
  name: string;
  updated_at: string;
  expires_at?: string;
}

export interface ContextRequest {
  context: string;
}

export interface Contexts {
  contexts: ContextInfo[];
  next?: string;
}

export interface CopyThreadRequest {
  context: string;
  target: string;
}

export interface Decision {
  key: string;
  verdict: string;
  rule: string;
  standing: DecisionSide;
  offered: DecisionSide;
  message: string;
  time?: string;
  branch?: string;
  author?: string;
  commit?: string;
  context?: string;
}

export interface DecisionSide {
  value?: Json;
  source: string;
}

export interface Deprecated {
  reason: string;
}

export interface Diff {
  from: string;
  to: string;
  added: Record<string, Omit<Fact, "key">>;
  removed: Record<string, Omit<Fact, "key">>;
  changed: Record<string, DiffChanged>;
  messages: DiffMessages;
  next?: string;
  policy_changed?: boolean;
  inherits_changed?: boolean;
  tools?: DiffSides;
  settings?: DiffSides;
  added_attachments?: Attachment[];
  removed_attachments?: Attachment[];
}

export interface DiffChanged {
  before: Fact;
  after: Fact;
}

export interface DiffMessages {
  added: JsonObject[];
  removed: JsonObject[];
  added_ids: string[];
  removed_ids: string[];
  added_parts?: MessageParts[];
  removed_parts?: MessageParts[];
}

export interface DiffRequest {
  context: string;
  from: string;
  to?: string;
  page?: string;
  parts?: boolean;
}

export interface DiffSides {
  before?: Json;
  after?: Json;
}

export interface Digest {
  reports: number;
  replies: number;
  without_receipt: number;
  facts: DigestGroup[];
  sources: DigestGroup[];
  partial?: boolean;
}

export interface DigestExample {
  context: string;
  commit: string;
  kind: "success" | "failure" | "wrong_fact" | "missed_step" | "wrong_tone";
  text?: string;
}

export interface DigestGroup {
  name: string;
  held_by?: string;
  reports: number;
  named: number;
  wrong_fact: number;
  missed_step: number;
  wrong_tone: number;
  successes: number;
  examples: DigestExample[];
}

export interface DiskUse {
  contexts: DiskUseEntry[];
  next?: string;
}

export interface DiskUseEntry {
  name: string;
  bytes: number;
}

export interface DropRequest {
  context?: string;
  prefix?: string;
  dry_run?: boolean;
}

export interface Dropped {
  dropped: string;
  backups_behind?: number;
  contexts?: number;
  names?: string[];
}

export interface EmbedRequest {
  context: string;
  model?: string;
  dimensions?: number;
  vectors?: readonly EmbedRequestVector[];
}

export interface EmbedRequestVector {
  text?: string;
  numbers?: readonly number[];
}

export interface EndCallRequest {
  context: string;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  call?: unknown;
  receipt?: unknown;
  trace_id?: string;
  reply?: readonly unknown[];
}

export interface Events {
  events: EventsEvent[];
  cursor: string;
}

export interface EventsEvent {
  event: "commit" | "dropped" | "epoch" | "alert";
  commit?: string;
  parents?: string[];
  turn?: number;
  time?: string;
  author?: string;
  message?: string;
  summary?: string;
  metadata?: Json;
  branches?: string[];
  tags?: string[];
  housekeeping?: boolean;
  depth?: number;
  sealed?: boolean;
  scheduled?: boolean;
  arrived_at?: string;
  notice?: Notice;
}

export interface ExpireRequest {
  context: string;
  ttl?: string;
}

export interface ExportRequest {
  context?: string;
  rev?: string;
  page?: string;
  prefix?: string;
  subject?: string;
  tenant?: string;
}

export interface Fact {
  key: string;
  value: Json;
  weight: number;
  trust: "verified" | "inferred" | "unverified";
  source: string;
  layer: "session" | "task" | "knowledge";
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

export interface FactInput {
  value: unknown;
  layer?: "session" | "task" | "knowledge";
  kind?: string;
  source?: string;
  trust?: "verified" | "inferred" | "unverified";
  confidence?: number;
  span?: unknown;
  observed_at?: string | Date;
  ttl?: string;
  valid_until?: string | Date;
  priority?: number;
  pii?: boolean;
  derived_from?: readonly string[];
  when?: unknown;
}

export interface FactRequest {
  context: string;
  key: string;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  source?: string;
}

export interface Failure {
  code:
    "failed" | "invalid" | "not_found" | "unavailable" | "outcome_unknown" | "damaged" | "denied";
  message: string;
  report?: Validation;
}

export interface FeedbackRequest {
  context: string;
  kind: "success" | "failure" | "wrong_fact" | "missed_step" | "wrong_tone";
  rev?: string;
  text?: string;
  key?: string;
  author?: string;
  request_id?: string;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
}

export interface FindFactsRequest {
  prefix?: string;
  text?: string;
  where?: unknown;
  offset?: number;
  limit?: number;
  model?: string;
  vector?: readonly number[];
  page?: string;
}

export interface Finding {
  key: string;
  rule: string;
  value?: Json;
  message: string;
}

export interface ForgetRequest {
  context?: string;
  prefix?: string;
  key?: string;
  text?: string;
  all?: boolean;
  reason?: string;
  author?: string;
  after?: string;
  now?: boolean;
  dry_run?: boolean;
  inside_words?: boolean;
  attachment?: string;
  subject?: string;
  everywhere?: boolean;
  texts?: readonly string[];
  tenant?: string;
  case?: string;
  no_wait?: boolean;
}

export interface Forgotten {
  contexts: number;
  receipts: ForgottenEntry[];
  short_values: number;
  trimmed?: number;
  backups_behind?: number;
  attachments_unsearched?: number;
  certificate?: Json;
  left?: ForgottenLeft[];
}

export interface ForgottenEntry {
  receipt?: number;
  context: string;
  scope: "key" | "text" | "context" | "attachment";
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
  prefix?: string;
  backups_behind?: number;
  branches_renamed?: number;
  removes_context?: boolean;
  certificate?: string;
  facts: string[];
  messages: number;
  copies_left: number;
  names_left: string[];
  attachments?: number;
  passages?: string[];
  written_for_person?: number;
}

export interface ForgottenLeft {
  key?: string;
  text?: string;
  why: "short" | "common" | "untrusted" | "shared_context" | "held_by_others";
}

export interface FoundCheckpoint {
  heading?: CheckpointHeading;
  values?: Json;
  messages?: number[];
  bodies?: Json;
  writes: TaskWrites[];
  cursor?: string;
  keeps_held: boolean;
  cut?: string[];
}

export interface FoundFacts {
  facts?: FoundFactsEntry[];
  unembedded?: string[];
  next?: string;
}

export interface FoundFactsEntry {
  context?: string;
  fact?: Fact;
  score?: number;
}

export interface GetRequest {
  context: string;
  key: string;
  rev?: string;
}

export interface Grant {
  id: string;
  name: string;
  prefix?: string;
  read_only: boolean;
  authority: "user" | "api" | "model" | "web";
  no_main: boolean;
  expires_at?: string;
  no_proxy?: boolean;
}

export interface Grants {
  tokens: Grant[];
}

export interface Health {
  status: "unknown" | "good" | "off_aim" | "alert";
  contexts: number;
  sampled?: boolean;
  required_share?: number | null;
  knowledge_age_seconds?: number | null;
  red_share?: number | null;
  verified_share?: number | null;
  conflict_share?: number | null;
  settled_share?: number | null;
  entity_density?: number | null;
  checks: Record<string, HealthCheck>;
  trend: HealthPoint[];
  alerts: HealthAlert[];
}

export interface HealthAlert {
  context?: string;
  kind: string;
  time: string;
  receipt?: number;
  key?: string;
  detector?: string;
  message: string;
  raised_in?: string;
}

export interface HealthCheck {
  status: "unknown" | "good" | "off_aim" | "alert";
  count: number;
  higher_is_better: boolean;
  aim: number;
  alert_at?: number | null;
}

export interface HealthPoint {
  time: string;
  required_share?: number | null;
  knowledge_age_seconds?: number | null;
  red_share?: number | null;
  verified_share?: number | null;
  conflict_share?: number | null;
  settled_share?: number | null;
  entity_density?: number | null;
}

export interface Hits {
  hits: HitsHit[];
  total: number;
  estimated?: boolean;
}

export interface HitsHit {
  context: string;
  commit: string;
  snippet: string;
  score: number;
  turn: number;
  key?: string;
  message_id?: string;
  inherited_from?: string;
}

export interface ImportRequest {
  context: string;
  position?: number;
  messages: readonly object[];
  author?: string;
  times?: readonly (string | Date)[];
  events?: readonly ImportRequestEvent[];
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
}

export interface ImportRequestEvent {
  position?: number;
  number?: number;
  time?: string | Date;
  message?: object;
  rewind_to?: number;
  tools?: unknown;
  settings?: unknown;
}

export interface Imported {
  added: number;
  replaced: number;
  present: number;
  branches?: string[];
}

export interface InheritRequest {
  context: string;
  from: string;
  rev?: string;
  remove?: boolean;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  canary?: string;
  percent?: number;
  shadow?: boolean;
}

export interface Inspector {
  url: string;
  token: string;
  expires_at?: string;
}

export interface Inventory {
  inventory: string;
}

export interface LabelRequest {
  context?: string;
  prefix?: string;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  from_metadata?: string;
  remove?: boolean;
  dry_run?: boolean;
}

export interface Labelled {
  contexts: number;
  skipped: number;
}

export interface Link {
  context: string;
  rev: string;
  canary?: string;
  percent?: number;
  shadow?: boolean;
}

export interface ListRequest {
  prefix?: string;
  page?: string;
  containing?: string;
  subject?: string;
  tenant?: string;
}

export interface Log {
  commits: CommitInfo[];
  next?: string;
}

export interface LogRequest {
  context: string;
  rev?: string;
  limit?: number;
  all?: boolean;
  page?: string;
  key?: string;
  author?: string;
  since?: string | Date;
  until?: string | Date;
}

export interface MergeRequest {
  context: string;
  rev: string;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  strategy?: "ours" | "theirs" | "rules";
}

export interface MessageParts {
  speaker: string;
  name?: string;
  parts: MessagePartsPart[];
}

export interface MessagePartsFile {
  id?: string;
  type: string;
  name?: string;
}

export interface MessagePartsPart {
  kind: "text" | "reasoning" | "call" | "result" | "opaque" | "unknown";
  text: string;
  name?: string;
  id?: string;
  is_error?: boolean;
  attachments?: MessagePartsFile[];
}

export interface NewToken {
  token: string;
  id: string;
  name: string;
  prefix?: string;
  read_only: boolean;
  authority: "user" | "api" | "model" | "web";
  no_main: boolean;
  expires_at?: string;
  no_proxy?: boolean;
}

export interface NoteRequest {
  context: string;
  rev?: string;
  note?: unknown;
  author?: string;
  request_id?: string;
  page?: string;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
}

export interface Notes {
  commit: string;
  notes: NotesNote[];
  next?: string;
}

export interface NotesNote {
  note: Json;
  author: string;
  time: string;
}

export type Nothing = Record<string, never>;

export interface Notice {
  kind: string;
  time: string;
  receipt?: number;
  key?: string;
  detector?: string;
  message: string;
  raised_in?: string;
}

export interface Policy {
  commit: string;
  policy: string;
  schema?: Json;
}

export interface PolicyRequest {
  context: string;
  policy: string;
  name?: string;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  within?: string;
}

export interface Prompt {
  text?: string;
  system?: Json;
  messages?: JsonObject[];
  tokens: number;
  omitted: PromptOmitted;
  warnings?: Finding[];
  receipt: Json;
  spent: PromptSpent;
  parts?: MessageParts[];
  instructions?: Json;
  input?: JsonObject[];
  systemInstruction?: Json;
  contents?: JsonObject[];
  tools?: Json;
  settings?: Json;
}

export interface PromptOmitted {
  messages: number;
  facts: number;
  shortened: number;
}

export interface PromptSpent {
  budget: number;
  system: number;
  summaries: number;
  facts: number;
  history: number;
  tools?: number;
  recalled?: number;
}

export interface ProxyAccess {
  base_url?: string;
  token?: string;
  provider_url?: string;
}

export interface ProxyRequest {
  provider?: string;
  id?: string;
  name?: string;
  prefix?: string;
  read_only?: boolean;
  authority?: "user" | "api" | "model" | "web";
  no_main?: boolean;
  expires_at?: string | Date;
  no_proxy?: boolean;
  ttl?: string;
}

export interface PublicKey {
  pem?: string;
}

export interface RecallRequest {
  text: string;
  context?: string;
  prefix?: string;
  limit?: number;
  at?: string | Date;
  role?: string;
  since?: string | Date;
  until?: string | Date;
}

export interface Recalled {
  hits: RecalledPassage[];
  warning?: string;
}

export interface RecalledPassage {
  context: string;
  index?: number;
  key?: string;
  text: string;
  score: number;
  role: string;
  name?: string;
  time: string;
  message_id?: string;
  inherited_from?: string;
}

export interface Receipt {
  receipt?: number;
  context: string;
  scope: "key" | "text" | "context" | "attachment";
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
  prefix?: string;
  backups_behind?: number;
  branches_renamed?: number;
  removes_context?: boolean;
  certificate?: string;
}

export interface RefRequest {
  context: string;
  name?: string;
  rev?: string;
  ttl?: string;
  delete?: boolean;
  page?: string;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
}

export interface RefreshRequest {
  context: string;
  sources?: readonly string[];
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
}

export interface Refreshed {
  commit: string;
  turn: number;
  message_ids?: string[];
  replayed?: boolean;
  unchanged?: boolean;
  state?: Snapshot;
  lost?: Decision[];
  prompt?: Prompt;
  prompt_failure?: Failure;
  fields: Record<string, RefreshedField>;
}

export interface RefreshedField {
  source: string;
  status: "fresh" | "fallback" | "unavailable";
  problem?: string;
}

export interface Refs {
  branches?: RefsRef[];
  tags?: RefsRef[];
  next?: string;
}

export interface RefsRef {
  name: string;
  commit: string;
  turn: number;
  expires_at?: string;
}

export interface RemoveCheckpointsRequest {
  context: string;
  runs?: readonly string[];
  keep_latest?: boolean;
}

export interface RenderOptions {
  budget?: number;
  format?: "xml" | "openai" | "anthropic" | "responses" | "gemini" | "ai-sdk";
  recall_from?: string;
  no_recall?: boolean;
}

export interface RenderRequest {
  context: string;
  rev?: string;
  budget?: number;
  format?: "xml" | "openai" | "anthropic" | "responses" | "gemini" | "ai-sdk";
  recall_from?: string;
  no_recall?: boolean;
  parts?: boolean;
  within?: string;
}

export interface ReplayRequest {
  context: string;
  rev?: string;
  at?: string;
  knowledge?: string;
  policy?: string;
  provider?: string;
  model?: string;
  budget?: number;
  format?: "xml" | "openai" | "anthropic" | "responses" | "gemini" | "ai-sdk";
  recall_from?: string;
  no_recall?: boolean;
  dry_run?: boolean;
  within?: string;
}

export interface Replayed {
  context?: string;
  commit?: string;
  then?: ReplayedSide;
  now?: ReplayedSide;
  tokens: number;
  warnings?: string[];
}

export interface ReplayedSide {
  request?: Json;
  reply?: Json[];
  text?: string;
  usage?: Json;
  error?: Json;
}

export interface ResolveRequest {
  context: string;
  key: string;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  source?: string;
  choice?: "accept" | "reject";
  value?: unknown;
}

export interface RestoreRequest {
  context?: string;
  key?: string;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  source?: string;
  receipt?: number;
  prefix?: string;
  certificate?: string;
}

export interface Restored {
  commit: string;
  turn: number;
  message_ids?: string[];
  replayed?: boolean;
  unchanged?: boolean;
  state?: Snapshot;
  lost?: Decision[];
  prompt?: Prompt;
  prompt_failure?: Failure;
  receipts?: Receipt[];
  certificate?: Json;
}

export interface RetainRequest {
  prefix?: string;
  drop_idle?: string;
  trim_after?: string;
  dry_run?: boolean;
}

export interface Retained {
  dry_run?: boolean;
  contexts_dropped: number;
  contexts_trimmed: number;
  commits_removed: number;
  contexts: RetainedEntry[];
}

export interface RetainedEntry {
  name: string;
  action: "dropped" | "trimmed" | "spared";
  commits_removed?: number;
  reason?: string;
}

export interface Review {
  commit: string;
  conflicts: ReviewClaim[];
  doubtful: Fact[];
  unverified: Fact[];
  holds: Finding[];
  next?: string;
  interrupts?: ReviewInterrupt[];
}

export interface ReviewClaim {
  key: string;
  standing?: Fact;
  offered?: Fact;
  offered_by: string;
}

export interface ReviewInterrupt {
  id?: string;
  node?: string;
  value?: Json;
}

export interface RevisionRequest {
  context: string;
  rev?: string;
  page?: string;
}

export interface RevokeRequest {
  id: string;
}

export interface Rollout {
  link: Link;
  since?: string;
  stable: RolloutArm;
  canary: RolloutArm;
  shadowed: number;
  differences: number;
  committed?: Committed;
}

export interface RolloutArm {
  commits_accepted: number;
  commits_refused: number;
  validations: number;
  red: number;
  successes: number;
  failures: number;
}

export interface RolloutRequest {
  context: string;
  from?: string;
  action?: "promote" | "withdraw";
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
}

export interface SavedCheckpoint {
  commit?: string;
  found: boolean;
  messages: number[];
  cursor?: string;
  lost?: Decision[];
}

export interface ScopeRequest {
  context?: string;
  prefix?: string;
  since?: string | Date;
}

export interface SearchRequest {
  text: string;
  context?: string;
  prefix?: string;
  history?: boolean;
  limit?: number;
  role?: string;
  since?: string | Date;
  until?: string | Date;
}

export interface SetRequest {
  context: string;
  key: string;
  value: unknown;
  layer?: "session" | "task" | "knowledge";
  kind?: string;
  source?: string;
  trust?: "verified" | "inferred" | "unverified";
  confidence?: number;
  span?: unknown;
  observed_at?: string | Date;
  ttl?: string;
  valid_until?: string | Date;
  priority?: number;
  pii?: boolean;
  derived_from?: readonly string[];
  when?: unknown;
  branch?: string;
  message?: string;
  author?: string;
  metadata?: unknown;
  expect?: string;
  request_id?: string;
  force?: boolean;
  sandboxed?: boolean;
  subject?: string;
  subjects?: readonly string[];
  tenant?: string;
  next_turn?: boolean;
}

export interface ShowRequest {
  context: string;
  rev?: string;
  since?: string;
  epoch?: number;
  page?: string;
  only?: "facts" | "messages";
  last?: number;
  parts?: boolean;
}

export interface Snapshot {
  commit: string;
  parents: string[];
  turn: number;
  facts: Record<string, Omit<Fact, "key">>;
  deprecated: Record<string, Deprecated>;
  messages: JsonObject[];
  message_ids: string[];
  incarnation: string;
  epoch: number;
  since?: string;
  reset?: boolean;
  removed?: string[];
  removed_messages?: string[];
  next?: string;
  inherits?: Link[];
  earlier_messages?: number;
  parts?: MessageParts[];
  tools?: Json;
  settings?: Json;
}

export interface Status {
  version: string;
  format: number;
  pid: number;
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
  contexts_to_embed?: number;
}

export interface TaskWrites {
  task: string;
  path?: string;
  writes: TaskWritesWrite[];
}

export interface TaskWritesWrite {
  channel: string;
  value: Json;
}

export interface TenantRequest {
  tenant?: string;
}

export interface TokenRequest {
  id?: string;
  name?: string;
  prefix?: string;
  read_only?: boolean;
  authority?: "user" | "api" | "model" | "web";
  no_main?: boolean;
  expires_at?: string | Date;
  no_proxy?: boolean;
  ttl?: string;
}

export interface Transcript {
  id: string;
  messages: JsonObject[];
  next?: string;
  tools?: Json;
  settings?: Json;
  contexts?: TranscriptSource[];
  records?: TranscriptRecord[];
  attachments?: TranscriptFilePart[];
}

export interface TranscriptFilePart {
  context?: string;
  id?: string;
  name?: string;
  type?: string;
  offset: number;
  data?: string;
}

export interface TranscriptRecord {
  context?: string;
  kind?: string;
  time?: string;
  key?: string;
  value?: Json;
  source?: string;
  author?: string;
  current?: boolean;
}

export interface TranscriptSource {
  name?: string;
  withheld?: number;
}

export interface UnbundleRequest {
  context?: string;
  data: string;
  upload?: string;
  more?: boolean;
  force?: boolean;
  within?: string;
  with_doubtful?: boolean;
}

export interface Unbundled {
  upload?: string;
  context?: string;
  commits: number;
  notes: number;
  erasures: number;
  refs?: UnbundledMoved[];
  inherits?: string[];
  unmatched?: number[];
}

export interface UnbundledMoved {
  name: string;
  commit: string;
  outcome: string;
  kept_as?: string;
}

export interface Unembedded {
  texts?: string[];
  done: boolean;
}

export interface Validation {
  status: "green" | "yellow" | "red";
  errors: Finding[];
  warnings: Finding[];
  commit: string;
}

export interface Verified {
  ok: boolean;
  contexts: number;
  commits: number;
  values: number;
  damage: VerifiedDamage[];
}

export interface VerifiedDamage {
  context: string;
  problem: string;
}

export interface WatchRequest {
  context: string;
  branch?: string;
  since?: string;
  cursor?: string;
  wait?: string;
}

export interface Why {
  commit: string;
  trace_id?: string;
  relied_on?: string[];
  exact: boolean;
  note?: string;
  receipt?: Json;
  prompt?: Prompt;
  recalled?: WhySource[];
  request?: Json;
  call?: Json;
}

export interface WhyRequest {
  context: string;
  rev?: string;
  parts?: boolean;
  within?: string;
}

export interface WhySource {
  context?: string;
  key?: string;
  index?: number;
}
