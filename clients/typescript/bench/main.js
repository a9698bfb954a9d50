import { parseArgs } from "node:util";

import { measureTurns } from "./turn.js";
import { loadConversations, longThread } from "./workload.js";

const USAGE = `Usage: run [turn] [savers] [postgres] [OPTION...]

\`postgres\` plays the conversations through ctxvc and LangGraph's saver on one PostgreSQL server.

  --data FILE     Conversations, one {"messages": [...]} a line. Default: made-up ones
  --lengths N,N   The long threads' lengths, in messages. Default: 1000,10000
  --budget S      Seconds after which a saver's run stops where it is. Default: 180
  --only TEXT     Only the savers whose name matches this pattern
  --json          Print JSON, not tables`;

process.env.LANGSMITH_TRACING = process.env.LANGCHAIN_TRACING_V2 = "false";

const text = (fallback) => ({ type: "string", ...(fallback && { default: fallback }) });
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    data: text(),
    lengths: text("1000,10000"),
    budget: text("180"),
    only: text("."),
    json: { type: "boolean" },
    help: { type: "boolean" },
  },
});
const PARTS = ["turn", "savers", "postgres"];
const parts = positionals.length > 0 ? positionals : PARTS;
if (flags.help || parts.some((part) => !PARTS.includes(part))) {
  console.log(USAGE);
  process.exit(flags.help ? 0 : 2);
}

const conversations = loadConversations(flags.data);
const workloads = [["conversations", conversations]];
for (const length of flags.lengths.split(",").filter(Boolean).map(Number)) {
  workloads.push([`one thread of ${length}`, [longThread(conversations, length)]]);
}

const results = {};
function record(table, row, figures) {
  const rounded = Object.entries(figures).map(([name, n]) => [name, Math.round(100 * n) / 100]);
  (results[table] ??= {})[row] = Object.fromEntries(rounded);
  console.error(`${table}, ${row}:`, JSON.stringify(results[table][row]));
}

for (const [workload, threads] of workloads) {
  if (parts.includes("turn")) record("turn", workload, await measureTurns(threads));
  if (!parts.includes("savers")) continue;
  const { SETUPS, measureSaver } = await import("./savers.js");
  for (const [name, setup] of Object.entries(SETUPS)) {
    if (!new RegExp(flags.only).test(name) || threads[0].length > setup.maxMessages) continue;
    record(`savers, ${workload}`, name, await measureSaver(setup, threads, 1000 * flags.budget));
  }
}

if (parts.includes("postgres")) {
  const { measureOnOneServer } = await import("./savers.js");
  const figures = await measureOnOneServer(conversations, 1000 * flags.budget);
  record("savers on one PostgreSQL server", "conversations", figures);
}

if (flags.json) console.log(JSON.stringify(results));
for (const [title, rows] of flags.json ? [] : Object.entries(results)) {
  console.log(`\nTypeScript: ${title}`);
  console.table(rows);
}
