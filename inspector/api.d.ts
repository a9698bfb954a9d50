/** Answers as core/json.js decodes them. Written by clients/typescript/generate.js. */
declare namespace Api {
  /** A stored value's JSON text, with its own digits and key order. */
  type Json = string;

  interface Answers {
    show: Snapshot;
    log: Log;
    diff: Diff;
    branch: Refs;
    tag: Refs;
    merge: Committed;
    note: Notes;
    ls: Contexts;
    watch: Events;
    "policy/show": Policy;
    review: Review;
    resolve: Committed;
    audit: Audit;
    restore: Restored;
    forget: Forgotten;
    render: Prompt;
    why: Why;
    blame: Blame;
    search: Hits;
    feedback: Notes;
    digest: Digest;
    health: Health;
  }

  interface Attachment {
    id: string;
    type: string;
    size: number;
    name?: string;
    width?: number;
    height?: number;
    pages?: number;
    sha256: string;
  }

  interface Audit {
    decisions: Decision[];
    erasures: Receipt[];
    alerts: Notice[];
    next?: string;
  }

  interface Blame {
    facts: BlameEntry[];
    next?: string;
  }

  interface BlameEntry {
    key: string;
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

  interface CommitInfo {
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

  interface Committed {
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

  interface Conflict {
    message: string;
    head?: string;
    conflicts?: ConflictCollision[];
    lost?: Decision[];
  }

  interface ConflictCollision {
    key: string;
    base: Json;
    ours: Json;
    theirs: Json;
    absent?: string[];
  }

  interface ContextInfo {
    name: string;
    updated_at: string;
    expires_at?: string;
  }

  interface Contexts {
    contexts: ContextInfo[];
    next?: string;
  }

  interface Decision {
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

  interface DecisionSide {
    value?: Json;
    source: string;
  }

  interface Deprecated {
    key: string;
    reason: string;
  }

  interface Diff {
    from: string;
    to: string;
    added: Fact[];
    removed: Fact[];
    changed: DiffChanged[];
    messages: DiffMessages;
    next?: string;
    policy_changed?: boolean;
    inherits_changed?: boolean;
    tools?: DiffSides;
    settings?: DiffSides;
    added_attachments?: Attachment[];
    removed_attachments?: Attachment[];
  }

  interface DiffChanged {
    key: string;
    before: Fact;
    after: Fact;
  }

  interface DiffMessages {
    added: Json[];
    removed: Json[];
    added_ids: string[];
    removed_ids: string[];
    added_parts?: MessageParts[];
    removed_parts?: MessageParts[];
  }

  interface DiffSides {
    before?: Json;
    after?: Json;
  }

  interface Digest {
    reports: number;
    replies: number;
    without_receipt: number;
    facts: DigestGroup[];
    sources: DigestGroup[];
    partial?: boolean;
  }

  interface DigestExample {
    context: string;
    commit: string;
    kind: "success" | "failure" | "wrong_fact" | "missed_step" | "wrong_tone";
    text?: string;
  }

  interface DigestGroup {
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

  interface Events {
    events: EventsEvent[];
    cursor: string;
  }

  interface EventsEvent {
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

  interface Fact {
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

  interface Failure {
    code:
      "failed" | "invalid" | "not_found" | "unavailable" | "outcome_unknown" | "damaged" | "denied";
    message: string;
    report?: Validation;
  }

  interface Finding {
    key: string;
    rule: string;
    value?: Json;
    message: string;
  }

  interface Forgotten {
    contexts: number;
    receipts: ForgottenEntry[];
    short_values: number;
    trimmed?: number;
    backups_behind?: number;
    attachments_unsearched?: number;
    certificate?: Json;
    left?: ForgottenLeft[];
  }

  interface ForgottenEntry {
    receipt?: Json;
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

  interface ForgottenLeft {
    key?: string;
    text?: string;
    why: "short" | "common" | "untrusted" | "shared_context" | "held_by_others";
  }

  interface Health {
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
    checks: HealthCheck[];
    trend: HealthPoint[];
    alerts: HealthAlert[];
  }

  interface HealthAlert {
    context?: string;
    kind: string;
    time: string;
    receipt?: Json;
    key?: string;
    detector?: string;
    message: string;
    raised_in?: string;
  }

  interface HealthCheck {
    key: string;
    status: "unknown" | "good" | "off_aim" | "alert";
    count: number;
    higher_is_better: boolean;
    aim: number;
    alert_at?: number | null;
  }

  interface HealthPoint {
    time: string;
    required_share?: number | null;
    knowledge_age_seconds?: number | null;
    red_share?: number | null;
    verified_share?: number | null;
    conflict_share?: number | null;
    settled_share?: number | null;
    entity_density?: number | null;
  }

  interface Hits {
    hits: HitsHit[];
    total: number;
    estimated?: boolean;
  }

  interface HitsHit {
    context: string;
    commit: string;
    snippet: string;
    score: number;
    turn: number;
    key?: string;
    message_id?: string;
    inherited_from?: string;
  }

  interface Link {
    context: string;
    rev: string;
    canary?: string;
    percent?: number;
    shadow?: boolean;
  }

  interface Log {
    commits: CommitInfo[];
    next?: string;
  }

  interface MessageParts {
    speaker: string;
    name?: string;
    parts: MessagePartsPart[];
  }

  interface MessagePartsFile {
    id?: string;
    type: string;
    name?: string;
  }

  interface MessagePartsPart {
    kind: "text" | "reasoning" | "call" | "result" | "opaque" | "unknown";
    text: string;
    name?: string;
    id?: string;
    is_error?: boolean;
    attachments?: MessagePartsFile[];
  }

  interface Notes {
    commit: string;
    notes: NotesNote[];
    next?: string;
  }

  interface NotesNote {
    note: Json;
    author: string;
    time: string;
  }

  interface Notice {
    kind: string;
    time: string;
    receipt?: Json;
    key?: string;
    detector?: string;
    message: string;
    raised_in?: string;
  }

  interface Policy {
    commit: string;
    policy: string;
    schema?: Json;
  }

  interface Prompt {
    text?: string;
    system?: Json;
    messages?: Json[];
    tokens: number;
    omitted: PromptOmitted;
    warnings?: Finding[];
    receipt: Json;
    spent: PromptSpent;
    parts?: MessageParts[];
    instructions?: Json;
    input?: Json[];
    systemInstruction?: Json;
    contents?: Json[];
    tools?: Json;
    settings?: Json;
  }

  interface PromptOmitted {
    messages: number;
    facts: number;
    shortened: number;
  }

  interface PromptSpent {
    budget: number;
    system: number;
    summaries: number;
    facts: number;
    history: number;
    tools?: number;
    recalled?: number;
  }

  interface Receipt {
    receipt?: Json;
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

  interface Refs {
    branches?: RefsRef[];
    tags?: RefsRef[];
    next?: string;
  }

  interface RefsRef {
    name: string;
    commit: string;
    turn: number;
    expires_at?: string;
  }

  interface Restored {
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

  interface Review {
    commit: string;
    conflicts: ReviewClaim[];
    doubtful: Fact[];
    unverified: Fact[];
    holds: Finding[];
    next?: string;
    interrupts?: ReviewInterrupt[];
  }

  interface ReviewClaim {
    key: string;
    standing?: Fact;
    offered?: Fact;
    offered_by: string;
  }

  interface ReviewInterrupt {
    id?: string;
    node?: string;
    value?: Json;
  }

  interface Snapshot {
    commit: string;
    parents: string[];
    turn: number;
    facts: Fact[];
    deprecated: Deprecated[];
    messages: Json[];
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

  interface Validation {
    status: "green" | "yellow" | "red";
    errors: Finding[];
    warnings: Finding[];
    commit: string;
  }

  interface Why {
    commit: string;
    trace_id?: string;
    relied_on?: string[];
    exact: boolean;
    note?: Json;
    receipt?: Json;
    prompt?: Prompt;
    recalled?: WhySource[];
    request?: Json;
    call?: Json;
  }

  interface WhySource {
    context?: string;
    key?: string;
    index?: number;
  }
}
