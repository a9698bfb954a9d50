import type * as A from "./answers.js";
import type * as R from "./requests.js";

/** What a second copy of a request would do, which decides whether it may be sent again. */
type Effect =
  | "read"
  | "idempotent" // The same as the first.
  | "keyed" // Nothing, given a request id.
  | "once"; // Something else, so it is never sent again.

export interface Operation<Request = unknown, Answer = unknown> {
  /** Its path under `/v1/`. */
  readonly name: string;
  readonly effect: Effect;
  /** The member that `CTXVC_BRANCH` fills in. */
  readonly ambient?: "branch" | "rev" | "to";
  /** It takes as long as the store is large, or as the request says. */
  readonly slow?: true;
  /** Only carries the types. */
  readonly types?: [Request, Answer];
}

type Traits = Pick<Operation, "ambient" | "slow">;

function operation<Request, Answer>(name: string, effect: Effect, traits?: Traits) {
  return { name, effect, ...traits } as Operation<Request, Answer>;
}

function read<Request, Answer>(name: string) {
  return operation<Request, Answer>(name, "read", { ambient: "rev" });
}

function write<Request, Answer = A.Committed>(name: string) {
  return operation<Request, Answer>(name, "keyed", { ambient: "branch" });
}

type Nothing = Record<string, never>;
const slow = true;

/** Every operation of the daemon, by the name of the client's method for it. */
export const OPERATIONS = {
  ping: operation<Nothing, A.About>("ping", "read"),
  stop: operation<Nothing, A.About>("stop", "once"),

  commit: write<R.CommitRequest>("commit"),
  set: write<R.SetRequest>("set"),
  unset: write<R.FactRequest>("unset"),
  append: write<R.AppendRequest>("append"),
  show: read<R.ShowRequest, A.Snapshot>("show"),
  get: read<R.GetRequest, A.KeyedFact>("get"),
  log: read<R.LogRequest, A.Log>("log"),
  diff: operation<R.DiffRequest, A.Diff>("diff", "read", { ambient: "to" }),

  branch: operation<R.RefRequest, A.Refs>("branch", "once", { ambient: "rev" }),
  tag: operation<R.RefRequest, A.Refs>("tag", "once", { ambient: "rev" }),
  merge: write<R.MergeRequest>("merge"),
  revert: write<R.MergeRequest>("revert"),
  rollback: write<R.MergeRequest>("rollback"),
  note: operation<R.NoteRequest, A.Notes>("note", "keyed", { ambient: "rev" }),

  import: operation<R.ImportRequest, A.Imported>("import", "idempotent"),
  export: read<R.RevisionRequest, A.Transcript>("export"),

  ls: operation<R.ListRequest, A.Contexts>("ls", "read"),
  expire: operation<R.ExpireRequest, A.ContextInfo>("expire", "idempotent"),
  drop: operation<R.ContextRequest, A.Dropped>("drop", "once", { slow }),
  watch: operation<R.WatchRequest, A.Events>("watch", "read", { ambient: "branch" }),
  verify: operation<Partial<R.ContextRequest>, A.Verified>("verify", "read", { slow }),
  gc: operation<Nothing, A.Collected>("gc", "idempotent", { slow }),

  setPolicy: write<R.PolicyRequest>("policy/set"),
  showPolicy: read<R.RevisionRequest, A.Policy>("policy/show"),
  validate: read<R.RevisionRequest, A.Validation>("validate"),
  review: read<R.RevisionRequest, A.Review>("review"),
  resolve: write<R.ResolveRequest>("resolve"),
  audit: operation<R.AuditRequest, A.Audit>("audit", "read"),
  deprecate: write<R.FactRequest>("deprecate"),
  restore: write<R.RestoreRequest, A.Restored>("restore"),
  forget: operation<R.ForgetRequest, A.Forgotten>("forget", "once", { slow }),

  render: read<R.RenderRequest, A.Prompt>("render"),
  why: read<R.RevisionRequest, A.Why>("why"),
  inherit: write<R.InheritRequest>("inherit"),
  blame: read<R.BlameRequest, A.Blame>("blame"),
  search: operation<R.SearchRequest, A.Hits>("search", "read", { slow }),

  createToken: operation<R.TokenRequest, A.NewToken>("token/create", "once"),
  listTokens: operation<Nothing, A.Tokens>("token/list", "read"),
  revokeToken: operation<R.RevokeRequest, A.Grant>("token/revoke", "once"),

  backup: operation<R.BackupRequest, A.Backup>("backup", "once", { slow }),
  inventory: operation<R.ContextRequest, A.Inventory>("inventory", "read"),
  bundle: operation<R.BundleRequest, A.BundlePart>("bundle", "read", { slow }),
  unbundle: operation<R.UnbundleRequest, A.Unbundled>("unbundle", "once", { slow }),
  retain: operation<R.RetainRequest, A.Retained>("retain", "once", { slow }),
  status: operation<Nothing, A.Status>("status", "read"),
  du: operation<R.ListRequest, A.DiskUse>("du", "read"),

  refresh: write<R.RefreshRequest, A.Refreshed>("refresh"),
  rollout: write<R.RolloutRequest, A.Rollout>("rollout"),
  feedback: operation<R.FeedbackRequest, A.Notes>("feedback", "keyed", { ambient: "rev" }),
  digest: operation<R.ScopeRequest, A.Digest>("digest", "read", { slow }),
  health: operation<R.ScopeRequest, A.Health>("health", "read", { slow }),
  ui: operation<R.TokenRequest, A.Inspector>("ui", "once"),
};

export interface CallOptions {
  /** Stops the wait. A write that was already sent may still happen. */
  signal?: AbortSignal;
  /**
   * Says that a repeat of this write is harmless, so that it is retried with no request id for
   * the daemon to store. With `expect`, a repeat is answered with a conflict.
   */
  idempotent?: boolean;
}

type Method<Of> =
  Of extends Operation<infer Request, infer Answer>
    ? Nothing extends Request
      ? (request?: Request, options?: CallOptions) => Promise<Answer>
      : (request: Request, options?: CallOptions) => Promise<Answer>
    : never;

export type Methods = { [Name in keyof typeof OPERATIONS]: Method<(typeof OPERATIONS)[Name]> };
