import { randomBytes, randomUUID } from "node:crypto";

import { environment } from "./address.js";
import { Caller, type ConnectionOptions } from "./caller.js";
import { ConflictError, InvalidError, NotFoundError } from "./errors.js";
import type { CallOptions, Methods, Operation } from "./operations.js";
import { StateCache, mend, since, type Held, type State } from "./state.js";
import { OPERATIONS } from "./traits.js";
import type {
  AttachRequest,
  Attached,
  CommitRequest,
  Committed,
  EventsEvent,
  MergeRequest,
  WatchRequest,
} from "./types.js";

const PART_BYTES = 256 * 1024;

export interface ClientOptions extends ConnectionOptions {
  /** Of the writes that name none. By default `CTXVC_AUTHOR`. */
  author?: string;
  /** Memory for the states that `state` and `turn` keep. 64 MiB by default. */
  cacheBytes?: number;
}

export type TurnRequest = Omit<CommitRequest, "read" | "since" | "epoch">;

export interface Turn extends Omit<Committed, "state"> {
  state: State;
}

export interface SandboxRequest extends Pick<MergeRequest, "context" | "message" | "strategy"> {
  /** Where it starts, and what it is merged into. */
  branch?: string;
  /** How long a branch that is left behind lasts. 7 days by default. */
  ttl?: string;
}

/** The members that the client reads or fills in, in any request. */
interface Common {
  context?: string;
  branch?: string;
  rev?: string;
  to?: string;
  name?: string;
  delete?: boolean;
  note?: unknown;
  action?: string;
  dry_run?: boolean;
  author?: string;
  request_id?: string;
}

// The methods come from the table of operations; see the static block.
// eslint-disable-next-line @typescript-eslint/no-empty-object-type, @typescript-eslint/no-unsafe-declaration-merging
export interface Client extends Methods {}

/**
 * A daemon's operations, each a method that takes its JSON request. It connects when first used,
 * and again as needed. Calls may overlap, and those that do take effect in any order.
 */
// eslint-disable-next-line @typescript-eslint/no-unsafe-declaration-merging
export class Client {
  static {
    for (const [method, operation] of Object.entries(OPERATIONS)) {
      Object.defineProperty(this.prototype, method, {
        writable: true,
        configurable: true,
        value(this: Client, request: Common = {}, options: CallOptions = {}) {
          return this.#call(operation, request, options);
        },
      });
    }
  }

  #caller: Caller;
  #cache: StateCache;
  readonly #options: ClientOptions;
  readonly #author: string | undefined;
  /** The branch that calls on a context use if they name none. */
  #ambientBranch: (context: string | undefined) => string | undefined;

  constructor(options: ClientOptions = {}) {
    this.#options = options;
    this.#caller = new Caller(options);
    this.#cache = new StateCache(options.cacheBytes ?? 64 * 1024 * 1024);
    this.#author = options.author ?? environment("CTXVC_AUTHOR");
    const branch = environment("CTXVC_BRANCH");
    const only = environment("CTXVC_CONTEXT");
    this.#ambientBranch = (context) => ((only ?? context) === context ? branch : undefined);
  }

  /** The whole state at a revision. After the first time, only what changed is fetched. */
  async state(request: { context: string; rev?: string }, options?: CallOptions): Promise<State> {
    const { context } = request;
    const rev = this.branchOf(context, request.rev);
    const held = this.#cache.get(context, rev);
    try {
      const answer = await this.show({ context, rev, ...since(held) }, options);
      return this.#keep(context, rev, mend(held, answer));
    } catch (error) {
      if (error instanceof NotFoundError) this.#cache.remove(context, rev);
      throw error;
    }
  }

  /** Commits, and comes away with the whole new state, in one round trip. */
  async turn(request: TurnRequest, options?: CallOptions): Promise<Turn> {
    const { context } = request;
    const branch = this.branchOf(context, request.branch);
    const held = this.#cache.get(context, branch);
    const committed = await this.commit({ ...request, read: true, ...since(held) }, options);
    const answer =
      committed.state && !committed.state.next
        ? committed.state
        : await this.show({ context, rev: branch, ...since(held) }, options);
    return { ...committed, state: this.#keep(context, branch, mend(held, answer)) };
  }

  /** `attach` for a whole file or a stream, which is sent a part at a time. */
  async upload(
    request: Omit<AttachRequest, "data" | "more" | "upload">,
    file: Uint8Array | AsyncIterable<Uint8Array>,
    options?: CallOptions,
  ): Promise<Attached> {
    let upload: string | undefined;
    let held = Buffer.alloc(0);
    const send = (part: Buffer, more: boolean) =>
      this.attach({ ...request, data: part.toString("base64"), more, upload }, options);
    for await (const bytes of file instanceof Uint8Array ? [file] : file) {
      for (held = Buffer.concat([held, bytes]); held.length > PART_BYTES;) {
        ({ upload } = await send(held.subarray(0, PART_BYTES), true));
        held = held.subarray(PART_BYTES);
      }
    }
    return send(held, false);
  }

  /** An attachment's bytes, a page at a time. */
  async *download(
    request: { context: string; id: string },
    options?: CallOptions,
  ): AsyncGenerator<Buffer, void> {
    let page: string | undefined;
    do {
      const part = await this.attachment({ ...request, page }, options);
      yield Buffer.from(part.data, "base64");
      page = part.next;
    } while (page);
  }

  /** What happens on a branch, missing nothing across restarts, until `signal` or a `break`. */
  async *events(
    request: Omit<WatchRequest, "wait">,
    options: Pick<CallOptions, "signal"> = {},
  ): AsyncGenerator<EventsEvent, void> {
    const { context, branch } = request;
    try {
      // The first call doesn't wait, so that any retry of a wait has a cursor to resume from.
      let batch = await this.watch(request, options);
      for (;;) {
        for (const event of batch.events) {
          if (event.event === "epoch" || event.event === "dropped") this.#cache.clear(context);
          yield event;
        }
        batch = await this.watch({ context, branch, cursor: batch.cursor, wait: "25s" }, options);
      }
    } catch (error) {
      if (!options.signal?.aborted) throw error;
    }
  }

  /**
   * Runs `work` with a client whose calls on the context go to a new branch. If it returns, the
   * branch is merged; if it throws, discarded. If the merge conflicts, the `ConflictError` names
   * the branch, which is kept.
   */
  async sandbox<T>(
    request: SandboxRequest,
    work: (client: Client, branch: string) => T | Promise<T>,
  ): Promise<T> {
    const { context, ttl = "7d", ...merging } = request;
    const into = this.branchOf(context, request.branch);
    const name = `try-${randomBytes(6).toString("hex")}`;
    await this.branch({ context, name, rev: into, ttl });
    // If this fails, the TTL does the same, and the caller has a better result or error to hear.
    const discard = () => this.branch({ context, name, delete: true }).catch(() => undefined);

    let result: T;
    try {
      result = await work(this.#on(context, name), name);
    } catch (error) {
      await discard();
      throw error;
    } finally {
      this.#cache.remove(context, name);
    }
    try {
      await this.merge({ ...merging, context, rev: name, branch: into });
    } catch (error) {
      throw error instanceof ConflictError ? new ConflictError(error.conflict, name) : error;
    }
    await discard();
    return result;
  }

  /** The branch that a call on the context goes to, if it names `given`. */
  branchOf(context: string, given?: string): string {
    return named(given) ?? this.#ambientBranch(context) ?? "main";
  }

  /** Closes the idle connections and empties the cache. A process can exit without this. */
  close(): void {
    this.#caller.close();
    this.#cache.clear();
  }

  async #call(operation: Operation, given: Common, options: CallOptions): Promise<unknown> {
    const { name, ambient } = operation;
    const slow = operation.slow === true;
    const request = { ...given };
    const branch = this.#ambientBranch(request.context);
    if (ambient && !request.delete) request[ambient] = named(request[ambient]) ?? branch;
    if (branch !== undefined && branch !== "main") {
      const problem = `but this client is on ${branch}; use a client that is on main`;
      if (name === "import") throw new InvalidError(`import writes only to main, ${problem}`);
      if (name === "drop" || name === "expire") {
        throw new InvalidError(`${name} acts on the whole context, ${problem}`);
      }
    }

    const effect = onlyReads(operation, request) ? "read" : operation.effect;
    if (effect === "keyed" && !options.idempotent) request.request_id ??= randomUUID();
    if (operation.author) request.author ??= this.#author;
    const repeatable = effect !== "once" || options.idempotent === true;
    const { signal } = options;
    const call = { name, request, repeatable, writes: effect !== "read", slow, signal };
    try {
      return await this.#caller.call(call);
    } finally {
      // No read would show it again, but it should not linger in memory either.
      if (name === "forget" || name === "drop") this.#cache.clear(request.context);
    }
  }

  #keep(context: string, rev: string, held: Held): State {
    this.#cache.set(context, rev, held);
    return held.state;
  }

  #on(context: string, branch: string): Client {
    const view = new Client(this.#options);
    view.#caller = this.#caller;
    view.#cache = this.#cache;
    view.#ambientBranch = (other) => (other === context ? branch : this.#ambientBranch(other));
    return view;
  }
}

/** To the daemon, an empty member is an absent one. */
function named(member: string | undefined): string | undefined {
  return member === "" ? undefined : member;
}

function onlyReads({ reads_without, reads_with }: Operation, request: Common): boolean {
  if (reads_with) return request[reads_with] === true;
  if (!reads_without) return false;
  const given = request[reads_without];
  // A note may be any JSON, the empty string included.
  return given === undefined || (given === "" && reads_without !== "note");
}
