import { isIP, connect as connectPlain, type Socket } from "node:net";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { connect as connectTls } from "node:tls";

import { InvalidError } from "./errors.js";

/** Where a daemon listens. */
export interface Address {
  /** For messages. It holds no secret. */
  readonly text: string;
  /** What comes before `/v1` in a request's path. */
  readonly root: string;
  /** The lines that every request carries. */
  readonly headers: string;
  connect(): Socket;
  /** The event after which a new socket can be written to. */
  readonly ready: "connect" | "secureConnect";
}

/** An empty variable counts as unset, as it does for the command. */
export function environment(name: string): string | undefined {
  const value = process.env[name];
  return value === "" ? undefined : value;
}

export function defaultAddress(): string {
  const data = environment("XDG_DATA_HOME");
  const folder = data !== undefined && isAbsolute(data) ? data : join(homedir(), ".local/share");
  return `unix:${join(folder, "ctxvc/ctxvc.sock")}`;
}

/** A string may list several. A comma that no address follows is part of a path. */
export function listAddresses(given: string | readonly string[]): readonly string[] {
  const list = typeof given === "string" ? given.split(/,\s*(?=unix:|https?:\/\/)/i) : given;
  if (list.length === 0) throw new InvalidError("the list of addresses is empty");
  return list;
}

export function parseAddress(text: string, token?: string, ca?: string | Buffer): Address {
  if (/^unix:./.test(text)) {
    const path = text.slice("unix:".length);
    const connect = () => connectPlain({ path });
    return { text, root: "", headers: "Host: localhost\r\n", connect, ready: "connect" };
  }

  const url = parseUrl(text);
  const secure = url.protocol === "https:";
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (!secure && !isLoopback(host)) {
    throw new InvalidError(`${url.origin} is beyond this machine, so it must use https://`);
  }
  const port = Number(url.port || (secure ? 443 : 80));
  const servername = isIP(host) ? undefined : host;
  return {
    text: url.origin,
    root: url.pathname.replace(/\/+$/, ""),
    headers: `Host: ${url.host}\r\n${authorization(token)}`,
    connect: () =>
      (secure ? connectTls({ host, port, servername, ca }) : connectPlain(port, host)).setNoDelay(),
    ready: secure ? "secureConnect" : "connect",
  };
}

function parseUrl(text: string): URL {
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (url === undefined || url.username || url.password || url.host.includes(",")) {
    throw new InvalidError("the address must be unix:PATH, http://HOST:PORT or https://HOST:PORT");
  }
  return url;
}

function isLoopback(host: string): boolean {
  return host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."));
}

function authorization(token: string | undefined): string {
  if (token === undefined) return "";
  // One that was read from a file ends with a line break.
  const trimmed = token.trim();
  if (!/^[!-~]+$/.test(trimmed)) {
    throw new InvalidError("the token must be one word, as `ctxvc token create` printed it");
  }
  return `Authorization: Bearer ${trimmed}\r\n`;
}
