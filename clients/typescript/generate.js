// Writes src/types.ts, src/traits.ts and the web page's api.d.ts from the daemon's OpenAPI document.
// With --check, only fails if they are out of date. `check` runs it, with ctxvcd on PATH.

import { readFileSync, writeFileSync } from "node:fs";

import { format } from "prettier";

import { BareDaemon } from "./test/bare-daemon.js";

/**
 * The document can't say of a text, a list or a struct that it is always there, nor which members
 * a request needs. These are. A request needs its `context`, unless it is among the next.
 */
const PRESENT = {
  About: "version",
  AppendRequest: "role text",
  AttachRequest: "data",
  Attachment: "id type sha256",
  AttachmentPart: "id type sha256 data",
  AttachmentRequest: "id",
  Attachments: "attachments",
  Audit: "decisions erasures alerts",
  Backup: "time",
  BackupRequest: "folder",
  Blame: "facts",
  BlameEntry: "value commit time source trust author message",
  BundlePart: "data",
  CommitInfo: "commit parents time author message summary",
  CommitRequestReplacement: "id message",
  Committed: "commit",
  Conflict: "message",
  ConflictCollision: "key base ours theirs",
  ContextInfo: "name updated_at",
  Contexts: "contexts",
  Decision: "key verdict rule standing offered message",
  DecisionSide: "source",
  Deprecated: "reason",
  Diff: "from to added removed changed messages",
  DiffChanged: "before after",
  DiffMessages: "added removed added_ids removed_ids",
  CheckpointHeading: "id",
  CheckpointRequest: "heading",
  Checkpoints: "checkpoints",
  CopyThreadRequest: "target",
  FoundCheckpoint: "writes",
  SavedCheckpoint: "messages",
  TaskWrites: "task writes",
  TaskWritesWrite: "channel value",
  DiffRequest: "from",
  Digest: "facts sources",
  DigestExample: "context commit kind",
  DigestGroup: "name examples",
  DiskUse: "contexts",
  DiskUseEntry: "name",
  Dropped: "dropped",
  Events: "events cursor",
  Fact: "key value trust source layer kind observed_at",
  FactInput: "value",
  FactRequest: "key",
  Failure: "message",
  FeedbackRequest: "kind",
  Finding: "key rule message",
  Forgotten: "receipts",
  ForgottenEntry:
    "context scope status reason author values_removed values_redacted facts names_left",
  GetRequest: "key",
  Grant: "id name authority",
  Grants: "tokens",
  Health: "checks trend alerts",
  HealthAlert: "kind time message",
  HealthPoint: "time",
  Hits: "hits",
  HitsHit: "context commit snippet",
  ImportRequest: "messages",
  InheritRequest: "from",
  Inspector: "url token",
  Inventory: "inventory",
  Link: "context rev",
  Log: "commits",
  MergeRequest: "rev",
  MessageParts: "speaker parts",
  MessagePartsFile: "type",
  MessagePartsPart: "text",
  NewToken: "token id name read_only authority no_main",
  Notes: "commit notes",
  NotesNote: "note author time",
  Notice: "kind time message",
  Policy: "commit policy",
  PolicyRequest: "policy",
  Prompt: "omitted receipt spent",
  RecalledPassage: "context text role time",
  Recalled: "hits",
  Receipt: "context reason author",
  Refreshed: "commit turn fields",
  RefreshedField: "source",
  RefsRef: "name commit",
  ResolveRequest: "key",
  Restored: "commit turn",
  Retained: "contexts",
  RetainedEntry: "name",
  Review: "commit conflicts doubtful unverified holds",
  ReviewClaim: "key offered_by",
  RevokeRequest: "id",
  Rollout: "link stable canary",
  SearchRequest: "text",
  RecallRequest: "text",
  SetRequest: "key value",
  Snapshot: "commit parents facts deprecated messages message_ids incarnation",
  Status: "version format pid problems started_at",
  Transcript: "id messages",
  UnbundleRequest: "data",
  UnbundledMoved: "name commit outcome",
  Validation: "errors warnings commit",
  Verified: "damage",
  VerifiedDamage: "context problem",
  Why: "commit",
};
const NEED_NO_CONTEXT = [
  "AuditRequest",
  "DropRequest",
  "ExportRequest",
  "ForgetRequest",
  "LabelRequest",
  "RestoreRequest",
  "FindFactsRequest",
  "RecallRequest",
  "ScopeRequest",
  "SearchRequest",
  "UnbundleRequest",
];
/** The operations that the web page calls. */
const PAGE_CALLS = `audit blame branch diff digest feedback forget health log ls merge note render
  policy/show resolve restore review search show tag watch why`.split(/\s+/);
const SCALARS = { string: "string", boolean: "boolean", number: "number", integer: "number" };

const daemon = await BareDaemon.start();
const { paths, components } = await daemon.openapi().finally(() => daemon.remove());
const nameIn = ({ $ref }) => $ref.split("/").pop();
const bodyOf = ({ content }) => content["application/json"].schema;
const operations = Object.entries(paths).flatMap(([path, { post }]) =>
  post
    ? [
        {
          name: path.replace("/v1/", ""),
          method: post.operationId.replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
          traits: post["x-ctxvc"],
          request: bodyOf(post.requestBody),
          answer: bodyOf(post.responses[200]),
        },
      ]
    : [],
);

/** Declares each type as it is first named. For the page, as its core/json.js decodes them. */
class Types {
  #declared = new Map();

  constructor(isForPage = false) {
    this.isForPage = isForPage;
  }

  get source() {
    return [...this.#declared.keys()]
      .sort()
      .map((name) => this.#declared.get(name))
      .join("\n\n");
  }

  /** `place` is the type and member that have this schema, and whether that is a request. */
  of(schema, place = {}) {
    const { owner, member, isRequest } = place;
    if (schema.$ref) return this.#struct(nameIn(schema));
    if (this.isForPage && ["note", "receipt"].includes(member)) return "Json";
    if (schema.enum) return schema.enum.map((choice) => `"${choice}"`).join(" | ");
    if (schema.items) return `${isRequest ? "readonly " : ""}(${this.of(schema.items, place)})[]`;
    if (schema.additionalProperties) {
      const element = this.of(schema.additionalProperties, place);
      return this.isForPage ? `${element}[]` : `Record<string, ${element}>`;
    }
    if (schema.type)
      return isRequest && schema.format === "date-time" ? "string | Date" : SCALARS[schema.type];
    if (owner.startsWith("Health")) return "number | null";
    const isMessage = /^(append|messages?|input|contents|added|removed)$/.test(member);
    if (isRequest) return isMessage ? "object" : "unknown";
    return isMessage && !this.isForPage ? "JsonObject" : "Json";
  }

  /** In a keyed list a struct lacks its key, which the page puts back. */
  #struct(given) {
    const name = given.replace(/^Keyed/, "");
    const whole = components.schemas[name];
    if (!this.#declared.has(name)) {
      this.#declared.set(name, "");
      const key = !whole && this.isForPage ? ["key: string;"] : [];
      const members = [...key, ...this.#members(name, whole ?? components.schemas[given])];
      const head = this.isForPage ? "" : "export ";
      const source =
        members.length > 0
          ? `interface ${name} {\n${members.join("\n")}}`
          : `type ${name} = Record<string, never>;`;
      this.#declared.set(name, head + source);
    }
    return name !== given && whole && !this.isForPage ? `Omit<${name}, "key">` : name;
  }

  #members(owner, { properties, required }) {
    const isRequest = required === undefined;
    const present = [...(required ?? []), ...(PRESENT[owner]?.split(" ") ?? [])];
    const unknown = present.find((member) => !(member in properties));
    if (unknown) throw new Error(`${owner} has no member ${unknown}; mend PRESENT in generate.js`);
    if (isRequest && !NEED_NO_CONTEXT.includes(owner)) present.push("context");
    return Object.entries(properties).map(([member, schema]) => {
      const mark = present.includes(member) ? "" : "?";
      return `${member}${mark}: ${this.of(schema, { owner, member, isRequest })};`;
    });
  }
}

function clientSource() {
  const types = new Types();
  const calls = operations.map(
    ({ name, request, answer }) => `"${name}": [${types.of(request)}, ${types.of(answer)}];`,
  );
  types.of({ $ref: "Conflict" });
  return `// The JSON forms of requests and answers, written by generate.js. schemas/ctxvc.capnp says what
    // the members mean. Times are RFC 3339, and durations such as "90s" or "7d".

    import type { Json, JsonObject } from "./json.js";

    /** Each operation's request and answer, by its path under \`/v1/\`. */
    export interface Calls {\n${calls.join("\n")}}\n\n${types.source}`;
}

function traitsSource() {
  const entries = operations.map(
    ({ method, name, traits }) => `${method}: ${JSON.stringify({ name, ...traits })},`,
  );
  return `// What the schema says of each operation, written by generate.js.

    /** By the name of the client's method. */
    export const OPERATIONS = {\n${entries.join("\n")}} as const;`;
}

function pageSource() {
  const types = new Types(true);
  const answers = operations
    .filter(({ name }) => PAGE_CALLS.includes(name))
    .map(({ name, answer }) => `"${name}": ${types.of(answer)};`);
  types.of({ $ref: "Conflict" });
  return `/** Answers as core/json.js decodes them. Written by clients/typescript/generate.js. */
    declare namespace Api {
    /** A stored value's JSON text, with its own digits and key order. */
    type Json = string;

    interface Answers {\n${answers.join("\n")}}\n\n${types.source}}`;
}

const options = { ...JSON.parse(readFileSync(".prettierrc", "utf8")), parser: "typescript" };
for (const [path, source] of [
  ["src/types.ts", clientSource()],
  ["src/traits.ts", traitsSource()],
  ["../../inspector/api.d.ts", pageSource()],
]) {
  const formatted = await format(source, options);
  if (!process.argv.includes("--check")) {
    writeFileSync(path, formatted);
  } else if (readFileSync(path, "utf8") !== formatted) {
    console.error(`${path} differs from the schema; run clients/typescript/check --fix`);
    process.exitCode = 1;
  }
}
