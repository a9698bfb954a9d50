// Each `open` function opens an empty store: { saver(), restart(), diskBytes(), remove() }.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import pg from "pg";

const POSTGRES_PROGRAMS = "/usr/lib/postgresql/15/bin";

export function openSqlite() {
  const folder = mkdtempSync(join(tmpdir(), "sqlite-"));
  const file = join(folder, "checkpoints.db");
  let saver = SqliteSaver.fromConnString(file);
  return {
    saver: () => saver,
    restart() {
      saver.db.close();
      saver = SqliteSaver.fromConnString(file);
    },
    diskBytes() {
      saver.db.exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
      return statSync(file).size;
    },
    remove() {
      saver.db.close();
      rmSync(folder, { recursive: true });
    },
  };
}

/** A server of its own, at its default settings, on a private Unix socket. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "postgres-"));
  const options = { cwd: folder, stdio: "ignore" };
  if (process.getuid() === 0) {
    // PostgreSQL refuses to run as root.
    const id = (flag) => Number(execFileSync("id", [flag, "nobody"]));
    Object.assign(options, { uid: id("-u"), gid: id("-g") });
    chownSync(folder, options.uid, options.gid);
  }
  const data = ["-D", join(folder, "data")];
  execFileSync(
    `${POSTGRES_PROGRAMS}/initdb`,
    [...data, "-N", "-U", "bench", "-E", "UTF8"],
    options,
  );

  let server;
  let databases = 0;
  const connection = { host: folder, port: 5432, user: "bench" };
  async function query(sql) {
    const client = new pg.Client({ ...connection, database: "postgres" });
    await client.connect();
    return client.query(sql).finally(() => client.end());
  }
  async function start() {
    const flags = [...data, "-k", folder, "-p", "5432", "-c", "listen_addresses="];
    server = spawn(`${POSTGRES_PROGRAMS}/postgres`, flags, options);
    for (let tries = 0; !(await query("SELECT 1").catch(() => false)); tries++) {
      if (tries === 300) throw new Error("PostgreSQL did not start");
      await sleep(100);
    }
  }
  async function stop() {
    if (server.kill("SIGTERM")) await once(server, "exit");
  }

  await start();
  return {
    async createDatabase() {
      const database = `bench${++databases}`;
      await query(`CREATE DATABASE ${database}`);
      const url = `postgresql://bench@${encodeURIComponent(folder)}:5432/${database}`;
      return { url, openPool: () => new pg.Pool({ ...connection, database }) };
    },
    restart: () => stop().then(start),
    async remove() {
      await stop();
      rmSync(folder, { recursive: true });
    },
  };
}

/** On a server of its own, unless it is given one. */
export async function openPostgres(shared) {
  const server = shared ?? (await startPostgres());
  const { openPool } = await server.createDatabase();
  let pool = openPool();
  await new PostgresSaver(pool).setup();
  return {
    saver: () => new PostgresSaver(pool),
    async restart() {
      await pool.end();
      await server.restart();
      pool = openPool();
    },
    async diskBytes() {
      await pool.query("VACUUM FULL checkpoints, checkpoint_blobs, checkpoint_writes");
      const sizes = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables";
      return Number((await pool.query(sizes)).rows[0].sum);
    },
    async remove() {
      await pool.end();
      if (!shared) await server.remove();
    },
  };
}
