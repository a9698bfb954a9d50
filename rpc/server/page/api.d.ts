/** The answers that the page reads, as core/json.js decodes them. See schemas/ctxvc.capnp. */
declare namespace Api {
  /** A stored value's JSON text, with its own digits and key order. */
  type Json = string;
  type Paged = { next?: string };

  interface Commit {
    commit: string;
    parents: string[];
    depth: number;
    turn: number;
    time: string;
    author: string;
    message: string;
    summary: string;
    metadata?: Json;
    branches?: string[];
    tags?: string[];
    scheduled?: boolean;
    sealed?: boolean;
  }
  interface Fact {
    key: string;
    value: Json;
    weight: number;
    decay: number;
    turn: number;
    confidence: number;
    trust: string;
    source: string;
    layer: string;
    kind: string;
    pii: boolean;
    valid_until?: string;
    derived_from?: string[];
    inherited_from?: string;
  }
  interface Snapshot extends Paged {
    facts: Fact[];
    deprecated: { key: string; reason: string }[];
    messages: Json[];
    message_ids: string[];
    epoch: number;
    inherits?: unknown[];
  }
  interface Diff extends Paged {
    from: string;
    to: string;
    added: Fact[];
    removed: Fact[];
    changed: { key: string; before: Fact; after: Fact }[];
    messages: { added: Json[]; removed: Json[]; added_ids: string[]; removed_ids: string[] };
    policy_changed?: boolean;
    inherits_changed?: boolean;
  }
  interface Ref {
    name: string;
    commit: string;
    turn: number;
    expires_at?: string;
  }
  interface Finding {
    key: string;
    message: string;
  }
  interface Collision {
    key: string;
    base: Json;
    ours: Json;
    theirs: Json;
    absent?: string[];
  }
  interface Prompt {
    text?: string;
    system?: string;
    messages?: Json[];
    tokens: number;
    warnings?: Finding[];
    spent: Record<"budget" | "system" | "summaries" | "facts" | "history", number>;
    receipt: Json;
  }
  interface PromptReceipt {
    commit: string;
    messages: number;
    facts?: { key: string; source: string; trust: string }[];
    left_out: {
      over_budget?: number;
      summarised?: number;
      unusable?: number;
      shortened?: number;
      facts?: { key: string; why: string }[];
      more_facts?: number;
    };
  }
  interface Claim {
    key: string;
    standing?: Fact;
    offered?: Fact;
    offered_by: string;
  }
  interface Decision {
    key: string;
    message: string;
    time: string;
  }
  interface Erasure {
    /** A number. The name is also that of a prompt's receipt, so it is left as JSON. */
    receipt?: Json;
    context: string;
    scope: string;
    key?: string;
    status: string;
    erase_at?: string;
    values_removed: number;
    values_redacted: number;
    may_remain_in?: string;
  }
  interface Reach extends Erasure {
    facts?: string[];
    messages: number;
    copies_left: number;
    names_left?: string[];
  }
  interface Forgotten {
    contexts: number;
    receipts: Reach[];
    short_values: number;
  }
  interface Notice {
    kind: string;
    time: string;
    message: string;
    context?: string;
  }
  interface Hit {
    context: string;
    commit: string;
    snippet: string;
    turn: number;
    key?: string;
    inherited_from?: string;
  }
  interface Group {
    name: string;
    held_by?: string;
    reports: number;
    named: number;
    successes: number;
    wrong_fact: number;
    missed_step: number;
    wrong_tone: number;
    examples?: { context: string; commit: string; kind: string; text?: string }[];
  }
  type Figure =
    | "required_share"
    | "knowledge_age_seconds"
    | "red_share"
    | "verified_share"
    | "conflict_share"
    | "settled_share"
    | "entity_density";
  type Figures = Partial<Record<Figure, number | null>>;
  interface Check {
    key: string;
    status: string;
    count: number;
    higher_is_better: boolean;
    aim: number;
    alert_at?: number | null;
  }
  interface Health extends Figures {
    status: string;
    contexts: number;
    sampled?: boolean;
    checks: Check[];
    trend?: (Figures & { time: string })[];
    alerts?: Notice[];
  }
  interface Committed {
    commit: string;
    unchanged?: boolean;
  }

  interface Answers {
    ls: Paged & { contexts: { name: string; updated_at: string }[] };
    search: { hits: Hit[]; total: number };
    log: Paged & { commits: Commit[] };
    show: Snapshot;
    diff: Diff;
    branch: { branches?: Ref[] };
    tag: { tags?: Ref[] };
    watch: { events: { event: string; notice?: Notice }[]; cursor: string };
    blame: {
      facts: {
        value: Json;
        commit: string;
        turn: number;
        time: string;
        source: string;
        trust: string;
        author: string;
        message: string;
        inherited_from?: string;
      }[];
    };
    why: { exact: boolean; note?: Json; trace_id?: string; relied_on?: string[]; prompt?: Prompt };
    render: Prompt;
    review: {
      commit: string;
      conflicts: Claim[];
      doubtful: Fact[];
      unverified: Fact[];
      holds: Finding[];
    };
    audit: { decisions: Decision[]; erasures: Erasure[]; alerts: Notice[] };
    note: { notes: { note: Json; author: string; time: string }[] };
    merge: Committed;
    resolve: Committed;
    restore: Committed;
    forget: Forgotten;
    feedback: unknown;
    health: Health;
    digest: {
      reports: number;
      replies: number;
      without_receipt: number;
      partial?: boolean;
      facts?: Group[];
      sources?: Group[];
    };
  }
}
