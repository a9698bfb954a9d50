import type { Socket } from "node:net";

import type { Address } from "./address.js";
import { ResponseReader, type Response } from "./response.js";

const MAX_BUSY_CONNECTIONS = 32;
const CONNECT_TIMEOUT_MS = 10_000;

/** A request got no answer. Unless it was `sent`, the daemon never saw it. */
export class TransportError extends Error {
  constructor(
    override readonly cause: NodeJS.ErrnoException,
    readonly sent: boolean,
  ) {
    super(cause.message || cause.code);
  }
}

export interface Exchange {
  path: string;
  body: string;
  /** How long the daemon may stay silent. Zero is for ever. */
  timeoutMs: number;
  signal?: AbortSignal | undefined;
  /** Use a new connection, outside the pool's bound: an idle one may just have been closed. */
  alone: boolean;
}

/** One socket, with at most one request on it. While idle, it doesn't keep the process alive. */
class Connection {
  readonly #socket: Socket;
  #connected = false;
  #waiter: ((outcome: Response | Error) => void) | undefined;
  #reader = new ResponseReader();

  constructor(readonly address: Address) {
    // A machine that is down refuses nothing, and a slow call has no other limit.
    const giveUp = () => this.close(new Error("no connection was made in time"));
    const timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS).unref();
    this.#socket = address
      .connect()
      .once(address.ready, () => {
        this.#connected = true;
        clearTimeout(timer);
      })
      .once("close", () => clearTimeout(timer))
      .on("data", (bytes: Buffer) => this.#receive(bytes))
      .on("timeout", () => this.close(new Error("no answer came in time")))
      .on("error", (error) => this.close(error))
      .on("end", () => this.close(new Error("the connection was closed")));
  }

  get open(): boolean {
    return !this.#socket.destroyed;
  }

  exchange({ path, body, timeoutMs, signal }: Exchange): Promise<Response> {
    return new Promise((resolve, reject) => {
      const abort = () => this.close(new Error("the call was aborted"));
      signal?.addEventListener("abort", abort);
      this.#waiter = (outcome) => {
        this.#waiter = undefined;
        signal?.removeEventListener("abort", abort);
        this.#socket.unref();
        if (outcome instanceof Error) reject(new TransportError(outcome, this.#connected));
        else resolve(outcome);
      };
      if (this.#socket.timeout !== timeoutMs) this.#socket.setTimeout(timeoutMs);
      this.#socket.ref();
      this.#socket.write(
        `POST ${this.address.root}${path} HTTP/1.1\r\n${this.address.headers}` +
          `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n` +
          body,
      );
    });
  }

  close(reason?: Error): void {
    this.#socket.destroy();
    if (reason) this.#waiter?.(reason);
  }

  #receive(bytes: Buffer): void {
    try {
      if (!this.#waiter) throw new Error("an answer came with no request");
      const response = this.#reader.push(bytes);
      if (!response) return;
      this.#reader = new ResponseReader();
      this.#waiter(response);
    } catch (error) {
      this.close(error as Error);
    }
  }
}

/** Keep-alive connections to one daemon. Calls past the bound wait their turn. */
export class Pool {
  readonly #idle: Connection[] = [];
  readonly #queue: (() => void)[] = [];
  #busy = 0;

  constructor(readonly address: Address) {}

  async send(exchange: Exchange): Promise<Response> {
    if (exchange.alone) return this.#use(new Connection(this.address), exchange);
    if (this.#busy < MAX_BUSY_CONNECTIONS) this.#busy++;
    else await new Promise<void>((resume) => this.#queue.push(resume));
    try {
      let connection = this.#idle.pop();
      while (connection?.open === false) connection = this.#idle.pop();
      return await this.#use(connection ?? new Connection(this.address), exchange);
    } finally {
      const next = this.#queue.shift();
      if (next) next();
      else this.#busy--;
    }
  }

  closeIdle(): void {
    for (const connection of this.#idle.splice(0)) connection.close();
  }

  async #use(connection: Connection, exchange: Exchange): Promise<Response> {
    let reusable = false;
    try {
      exchange.signal?.throwIfAborted();
      const response = await connection.exchange(exchange);
      reusable = response.keepAlive && !exchange.alone;
      return response;
    } finally {
      if (reusable) this.#idle.push(connection);
      else connection.close();
    }
  }
}
