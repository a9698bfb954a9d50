@0xf20c3ce6f32d9ab7;
# The ctxvc protocol, and its manual. The daemon's bootstrap capability is a `Store`.
#
# Vocabulary
#
#   context    One small repository: a conversation, a profile, a knowledge base. Its name is any
#              non-empty text. The first write to `main` creates it.
#   state      The messages and facts at one commit.
#   turn       Rises by one with each user message, or where a commit says `nextTurn`.
#   commit id  64 hexadecimal digits.
#   revision   A branch, a tag, a commit id or a unique start of one (4 digits or more), `REV~N`,
#              `turn:N`, `time:RFC3339`, `REV@turn:N` or `REV@time:RFC3339`. Empty means `main`.
#              A branch is read at the present time, any other revision at its commit's time.
#   subject    A person whom a context is about, known by an id of the caller's choice.
#   page       A large answer comes in pages. While a reply's `next` is set, repeat the call with
#              that text as `page`, and join the lists. All pages describe the same moment.
#
# A reply is sent only once every write that it depends on is on disk. Calls that name the same
# context take effect in the order in which they arrive.
#
# JSON form
#
# Each struct has one JSON form, which the command prints for `--json`. Names are in snake_case.
# A null pointer, an enumerant named `unset` and a union that is `unset` are left out.
# `Data` is in base64. The annotations below say the rest.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("ctxvc::wire");

annotation json(field) :Void;
# The text is JSON, and appears as itself rather than as a string. It is kept with the same
# digits, escapes and key order; white space between tokens is dropped.

annotation keyed(field) :Void;
# The list appears as an object. The first field of each element is its key.

annotation flat(field) :Void;
# The struct's fields appear among those of its parent.

annotation optional(field) :Void;
# Left out when zero or false.

annotation time(field) :Void;
# Microseconds since 1970 UTC, which appear as RFC 3339. Zero means none.

annotation duration(field) :Void;
# Microseconds, which appear as text such as "24h". Zero means none.

annotation hex(field) :Void;
# A message id, which appears as 16 hexadecimal digits.

annotation named(method, field, enumerant) :Text;
# Its name in JSON, in the command and in metrics, where that isn't its own name in snake_case.

annotation power(method) :Power;
# Decides which tokens allow the operation. Without it, none does.

annotation needs(method) :Authority;
# The least authority of a token that may call it, where its power alone doesn't say.

annotation namesContext(field) :Void;
# The text names another context, which a token's prefix must cover, as it must cover `context`.

annotation bound(field) :Void;
# The text is a prefix that limits what the operation reaches. A token narrows it to its own.

annotation insteadOfContext(field) :Void;
# A request that has such members must give one of them, or else its `context`.

annotation effect(method) :Effect;
# What a second copy of a call would do, which decides whether a client may send it again. Without
# this, it is `read` for the powers `none` and `read`, `keyed` if the request has a `requestId`, and
# otherwise `once`.

enum Effect {
  once @0;        # Something else, so it is never sent again.
  read @1;
  idempotent @2;  # The same as the first.
  keyed @3;       # Nothing, given a request id.
}

annotation readsWithout(method) :Text;
# If this member of the request is not given, the call only reads, and needs only that power.

annotation readsWith(method) :Text;
# If this member is true, the call only reads, but needs its usual power.

annotation slow(method) :Void;
# It takes as long as the store is large, so a client sets no timeout for it.

annotation order(method) :Order;
# What a call waits for. Without it, that is `context`.

enum Order {
  context @0;  # The earlier calls that name the same context.
  none @1;     # Nothing. It may take long, so no other call waits for it either.
  cleaning @2; # The earlier calls of this kind, which each go through the whole store.
}

enum Power {
  none @0;
  read @1;
  write @2;     # Commits to one branch, under the conflict rules.
  forget @3;    # Hides values on every branch.
  override @4;  # Commits to one branch, past the conflict rules.
  curate @5;    # Changes a whole context.
  store @6;     # Works on every context.
  operator @7;  # Only for the daemon's own user.
}

interface Store {
  ping @0 Nothing -> Outcome(About) $power(none);
  stop @1 Nothing -> Outcome(About);
  # Asks the daemon to finish the calls that it has accepted, and exit.

  commit @2 CommitRequest -> Outcome(Committed) $power(write);
  show @3 ShowRequest -> Outcome(Snapshot) $power(read);
  get @4 GetRequest -> Outcome(Fact) $power(read);
  # `notFound` unless the fact is live.
  log @5 LogRequest -> Outcome(Log) $power(read);
  diff @6 DiffRequest -> Outcome(Diff) $power(read);

  branch @7 RefRequest -> Outcome(Refs) $power(write) $readsWithout("name");
  tag @8 RefRequest -> Outcome(Refs) $power(curate) $readsWithout("name");
  merge @9 MergeRequest -> Outcome(Committed) $power(write);
  # Always makes a commit with two parents, unless there is nothing to merge.
  revert @10 MergeRequest -> Outcome(Committed) $power(override);
  # Undoes one commit's changes. Conflicts if they have been changed again since.
  rollback @11 MergeRequest -> Outcome(Committed) $power(override);
  # Returns to a revision's state with a new commit. Needs no strategy.
  note @12 NoteRequest -> Outcome(Notes) $power(write) $readsWithout("note");

  importMessages @13 ImportRequest -> Outcome(Imported)
    $power(write) $named("import") $effect(idempotent);
  exportMessages @14 ExportRequest -> Outcome(Transcript) $power(read) $named("export");

  ls @15 ListRequest -> Outcome(Contexts) $power(read) $order(none);
  expire @16 ExpireRequest -> Outcome(ContextInfo) $power(curate) $effect(idempotent);
  drop @17 DropRequest -> Outcome(Dropped) $power(curate) $readsWith("dry_run") $slow;
  # Removes a context with all of its history, and returns once the store has purged its rows.
  watch @18 WatchRequest -> Outcome(Events) $power(read);
  verify @19 ContextRequest -> Outcome(Verified) $power(read) $order(none) $slow;
  # Recomputes every hash. With no context, of the whole store.
  gc @20 Nothing -> Outcome(Collected) $power(store) $order(cleaning) $effect(idempotent) $slow;
  # Removes commits that no branch or tag reaches, and returns once the store is compacted.

  setPolicy @21 PolicyRequest -> Outcome(Committed) $power(override) $named("policy/set");
  showPolicy @22 RevisionRequest -> Outcome(Policy) $power(read) $named("policy/show");
  validate @23 RevisionRequest -> Outcome(Validation) $power(read);
  review @24 RevisionRequest -> Outcome(Review) $power(read);
  resolve @25 ResolveRequest -> Outcome(Committed) $power(override) $needs(user);
  audit @26 AuditRequest -> Outcome(Audit) $power(read);
  deprecate @27 FactRequest -> Outcome(Committed) $power(write);
  restore @28 RestoreRequest -> Outcome(Restored) $power(curate);
  # Undoes a `forget` in its grace period, or else makes a fact that is not live live again.
  forget @29 ForgetRequest -> Outcome(Forgotten) $power(forget) $readsWith("dry_run") $slow;
  # Hides at once, on every branch and in every revision, and erases after the grace period. It
  # reaches facts derived from what it forgets, and changes no commit id.

  render @30 RenderRequest -> Outcome(Prompt) $power(read);
  # Refuses a red state with its report, and a budget that can't hold what must stay.
  why @31 WhyRequest -> Outcome(Why) $power(read);
  inherit @32 InheritRequest -> Outcome(Committed) $power(override);
  blame @33 BlameRequest -> Outcome(Blame) $power(read);
  search @34 SearchRequest -> Outcome(Hits) $power(read) $order(none) $slow;
  # Sees every write that has been answered, and doesn't wait for those that have not.

  set @35 SetRequest -> Outcome(Committed) $power(write);
  # This and the next two are short forms of `commit`.
  unset @36 FactRequest -> Outcome(Committed) $power(write);
  # `notFound` if there is no such key.
  append @37 AppendRequest -> Outcome(Committed) $power(write);

  createToken @38 TokenRequest -> Outcome(NewToken) $named("token/create") $order(none);
  listTokens @39 Nothing -> Outcome(Grants) $named("token/list") $order(none) $effect(read);
  revokeToken @40 RevokeRequest -> Outcome(Grant) $named("token/revoke") $order(none);

  mcp @41 McpRequest -> Outcome(McpResponse);
  # Answers one message of the Model Context Protocol, for `ctxvc mcp`.

  backup @42 BackupRequest -> Outcome(Backup) $order(none) $slow;
  # Adds the store, as it is at one moment, to a folder on the daemon's machine.
  inventory @43 ContextRequest -> Outcome(Inventory) $power(read) $order(none);
  # Says what this store has of a context. It is empty if there is no such context.
  bundle @44 BundleRequest -> Outcome(BundlePart) $power(read) $order(none) $slow;
  # Packs a context with its ids, or only what another store lacks of it.
  unbundle @45 UnbundleRequest -> Outcome(Unbundled) $power(curate) $order(none) $needs(user) $slow;
  # Adds a bundle to a context, or creates it. A branch or tag that has diverged is a conflict,
  # and then only the bundle's erasures take effect.
  retain @46 RetainRequest -> Outcome(Retained) $order(cleaning) $readsWith("dry_run") $slow;
  status @47 Nothing -> Outcome(Status) $power(read);
  du @48 ListRequest -> Outcome(DiskUse) $power(read) $order(none);

  refresh @49 RefreshRequest -> Outcome(Refreshed) $power(write);
  # Fills the policy's fields from their sources, which are all asked at once.
  rollout @50 RolloutRequest -> Outcome(Rollout) $power(override) $readsWithout("action");
  # Compares the two arms of a rollout that `inherit` began, and may end it.
  feedback @51 FeedbackRequest -> Outcome(Notes) $power(write);
  # Reports how a reply turned out, as a note on its commit.
  digest @52 ScopeRequest -> Outcome(Digest) $power(read) $order(none) $slow;
  # Groups the reported failures by the facts and sources that were in their prompts.
  health @53 ScopeRequest -> Outcome(Health) $power(read) $order(none) $slow;

  ui @54 TokenRequest -> Outcome(Inspector) $order(none);
  # Serves the web page on a loopback port, unless HTTP is served already, and makes a token for it.

  attach @55 AttachRequest -> Outcome(Attached) $power(write) $effect(idempotent);
  # Stores a file, in one part or several. Base64 in a message needs no such call.
  attachments @56 RevisionRequest -> Outcome(Attachments) $power(read);
  attachment @57 AttachmentRequest -> Outcome(AttachmentPart) $power(read);
  # An attachment's bytes, a page at a time.

  recall @58 RecallRequest -> Outcome(Recalled) $power(read) $order(none) $slow;
  # The passages that best answer a question. It sees the writes that `search` sees.
  findFacts @59 FindFactsRequest -> Outcome(FoundFacts) $power(read) $order(none) $slow;
  # The live facts under a prefix that pass a filter. Those that answer a question come first, and
  # then the rest, newest first. Nothing is masked.
  embed @60 EmbedRequest -> Outcome(Unembedded) $power(write) $effect(idempotent);
  # For a caller with an embedding model of its own. It takes vectors, and gives the next texts that
  # lack them. The daemon's endpoint then leaves the context alone.

  label @61 LabelRequest -> Outcome(Labelled) $power(curate) $effect(idempotent) $slow;
  # Says whom existing contexts are about. It makes no commit.
  listCertificates @62 CertificatesRequest -> Outcome(Certificates)
    $power(read) $named("certificate/list") $order(none);
  verifyCertificate @63 CertificateRequest -> Outcome(CertificateResult)
    $power(read) $named("certificate/verify") $order(none);
  # `invalid` unless this store signed it, and it is unchanged.
  certificateKey @64 TenantRequest -> Outcome(PublicKey)
    $power(read) $named("certificate/key") $order(none);

  # These serve LangGraph's savers. A thread is a context.
  getCheckpoint @65 CheckpointQuery -> Outcome(FoundCheckpoint)
    $power(read) $named("checkpoint/get");
  listCheckpoints @66 CheckpointQuery -> Outcome(Checkpoints)
    $power(read) $named("checkpoint/list");
  putCheckpoint @67 CheckpointRequest -> Outcome(SavedCheckpoint)
    $power(write) $needs(api) $named("checkpoint/put") $effect(idempotent);
  # Conflicts if the cursors are invalid, or, naming the key, if it changes a user's fact.
  putWrites @68 CheckpointRequest -> Outcome(SavedCheckpoint)
    $power(write) $needs(api) $named("checkpoint/write") $effect(idempotent);
  # Adds only `writes`, to a checkpoint that is stored already.
  copyThread @69 CopyThreadRequest -> Outcome(CheckpointCount)
    $power(curate) $named("checkpoint/copy") $effect(idempotent) $slow;
  removeCheckpoints @70 RemoveCheckpointsRequest -> Outcome(CheckpointCount)
    $power(curate) $named("checkpoint/remove") $effect(idempotent) $slow;

  # The proxy records a call to a model with these two.
  beginCall @71 BeginCallRequest -> Outcome(BegunCall) $power(write) $named("call/begin") $effect(once);
  # Makes the branch's messages, tools and settings those of a request, and stores only what is new.
  # Unless the call is managed, that may not be on disk until `endCall` has been answered.
  endCall @72 EndCallRequest -> Outcome(Committed) $power(write) $named("call/end") $effect(once);
  # Commits the reply, or the failure, with the record of the call.
  openProxy @73 ProxyRequest -> Outcome(ProxyAccess) $named("proxy") $order(none);
  # Serves the proxy on a loopback port, unless HTTP is served already, and makes a token for it.

  affected @74 AffectedRequest -> Outcome(Affected) $power(read) $order(none) $slow;
  # The replies, in any context, whose prompts held one version of a fact.
  replay @75 ReplayRequest -> Outcome(Replayed) $power(read) $order(none) $effect(once) $slow;
  # Asks a provider for a reply again, with what is known now. It stores nothing.
}

# ---------------------------------------------------------------------------------------------
# Outcomes

struct Outcome(Result) {
  union {
    ok @0 :Result;
    conflict @1 :Conflict;
    failure @2 :Failure;
  }
}

struct Failure {
  code @0 :Code;
  message @1 :Text;  # The cause, the place and the cure.
  report @2 :Validation;  # If a red state is the cause.

  enum Code {
    failed @0;          # Give up.
    invalid @1;         # Mend the input. Nothing was changed.
    notFound @2;        # No such context, revision or key. Nothing was changed.
    unavailable @3;     # Try again later. Nothing was changed.
    outcomeUnknown @4;  # The write may have happened. Retry with the same request id.
    damaged @5;         # Stored bytes are not what was written.
    denied @6;          # The token doesn't allow it. Nothing was changed.
  }
}

struct Conflict {
  # A write that met another, and took no effect. A change to a critical field waits in `review`.

  message @0 :Text;
  head @1 :Text;                  # Where the branch is now.
  conflicts @2 :List(Collision);  # The first page of them; `message` has the count.
  lost @3 :List(Decision);        # If every change lost to another source, or waits.

  struct Collision {
    key @0 :Text;       # A fact's key, or `message:ID`.
    base @1 :Text $json;  # Each side's value; `null` where it has none.
    ours @2 :Text $json;
    theirs @3 :Text $json;
    absent @4 :List(Text);  # Only if a side's value is itself `null`: the sides that have none.
  }
}

struct Nothing {}

struct About {
  version @0 :Text;
  format @1 :UInt32;  # The stored format's version.
  pid @2 :UInt32;
}

# ---------------------------------------------------------------------------------------------
# Facts

enum Layer {
  unset @0;
  session @1;    # One conversation.
  task @2;       # One job.
  knowledge @3;  # Shared and versioned. Does not decay.
}

enum Trust {
  unset @0;
  verified @1;
  inferred @2;
  unverified @3;
}

struct FactInput {
  # Setting an existing key keeps its `layer`, `kind`, `priority` and `pii` unless they are given.
  # The other attributes describe the new value.

  key @0 :Text;
  value @1 :Text $json;
  layer @2 :Layer;  # `session` by default.
  kind @3 :Text;    # Picks the decay: `fact` (the default), `preference`, `api`, `summary`,
                    # or one that the policy declares.
  source @4 :Text;  # `AUTHORITY:ID`, where user > api > model > web. `api:app` by default.
  trust @5 :Trust;  # By default from the source.
  confidence :union {
    unset @6 :Void;
    value @7 :Float64;  # From 0 to 1. 1 by default.
  }
  span @8 :Text $json;         # Where in its source the value was found, in any shape.
  observedAt @9 :Int64 $time;  # When the source knew it. The commit's time by default.
  ttl :union {
    unset @10 :Void;
    value @11 :Int64 $duration;  # Counted from the commit's time.
  }
  validUntil @12 :Int64 $time;  # Instead of `ttl`.
  priority :union {
    unset @13 :Void;
    value @14 :Int32;  # Who stays when a prompt's budget is short.
  }
  pii :union {
    unset @15 :Void;
    value @16 :Bool;  # Personal data.
  }
  derivedFrom @17 :List(Text);  # The keys, messages and attachments that it was made from.
  when @18 :Text $json;  # A policy's condition. The fact applies only while it holds for the reader.
}

struct Fact {
  key @0 :Text;
  value @1 :Text $json;
  weight @2 :Float64;
  trust @3 :Trust;
  source @4 :Text;
  layer @5 :Layer;
  kind @6 :Text;
  turn @7 :UInt64;    # When it was written.
  decay @8 :Float64;  # Each later turn multiplies the weight by this.
  confidence @9 :Float64;
  span @10 :Text $json;
  observedAt @11 :Int64 $time;
  validUntil @12 :Int64 $time;
  priority @13 :Int32;
  pii @14 :Bool;
  derivedFrom @15 :List(Text);
  inheritedFrom @16 :Text;  # The context that it comes from, if that is another.
  when @17 :Text $json;
}

struct Deprecated {
  key @0 :Text;
  reason @1 :Text;  # `expired`, `faded` or `deprecated` (by hand).
}

# ---------------------------------------------------------------------------------------------
# Writing

struct Subjects {
  # Labels the context as being about these people.

  subject @0 :Text $insteadOfContext;
  subjects @1 :List(Text);
  tenant @2 :Text $bound;  # The prefix that the labels belong to. By default the token's.
}

struct WriteOptions {
  branch @0 :Text;  # `main` by default. Any other must exist.
  message @1 :Text;
  author @2 :Text;
  metadata @3 :Text $json;

  expect @4 :Text;
  # Write only if the branch is still at this commit; `none` means only if the context is new.
  # Commits that merely record expiry or fading don't count as a move.

  requestId @5 :Text;
  # Makes a retry safe: for at least 24 hours, a write to this context with the same id is not
  # applied again, and answers as the first did. This holds across restarts. A different write with
  # that id is refused, and so is any once `drop` or `forget` has taken what would tell them apart.

  force @6 :Bool;  # Win where a source's authority or time would lose. Critical fields still wait.
  sandboxed @7 :Bool;  # Deny the write if another context inherits from the branch.
  about @8 :Subjects $flat;
}

struct CommitRequest {
  context @0 :Text;
  options @1 :WriteOptions $flat;

  append @2 :List(Text) $json;  # Messages: JSON objects of any shape.
  replace @3 :List(Replacement);
  removeMessages @4 :List(UInt64) $hex;
  set @5 :List(FactInput) $keyed;
  remove @6 :List(Text);  # Keys.
  strict @7 :Bool;        # A key in `remove` that is not there is `notFound`, not passed over.
  nextTurn @8 :Bool;      # Starts a turn, unless a user message in `append` does.

  read @9 :Bool;    # Return the new state too. `since` implies it.
  since @10 :Text;  # As in `ShowRequest`.
  epoch @11 :UInt64;

  source @12 :Text;  # Of the removals, and of the facts that name none.

  render @13 :RenderOptions;  # If given, return the new state as a prompt too.

  # For a model's reply. These are kept as members of the commit's metadata.
  receipt @14 :Text $json;   # Of the prompt that the model was given.
  traceId @15 :Text;
  reliedOn @16 :List(Text);  # Keys. One that is not live raises an alert.

  # Each of these two replaces the last, and is stored only if it differs. `[]` and `{}` remove them.
  tools @17 :Text $json;     # A list of definitions, in any provider's shape.
  settings @18 :Text $json;  # The rest of a request to the model, such as `model` and `temperature`.

  within @19 :Text $bound;  # As in `RenderRequest`.

  struct Replacement {
    id @0 :UInt64 $hex;
    message @1 :Text $json;
  }
}

struct SetRequest {
  context @0 :Text;
  fact @1 :FactInput $flat;
  options @2 :WriteOptions $flat;
  nextTurn @3 :Bool;
}

struct AppendRequest {
  context @0 :Text;
  role @1 :Text;
  text @2 :Text;
  options @3 :WriteOptions $flat;
  nextTurn @4 :Bool;
}

struct Committed {
  commit @0 :Text;
  turn @1 :UInt64;
  messageIds @2 :List(UInt64) $hex;  # Of the appended messages, in order.
  replayed @3 :Bool $optional;       # The request id was known, so nothing new was written.
  unchanged @4 :Bool $optional;      # There was nothing to do; `commit` is the old head.
  state @5 :Snapshot;                # If asked for. Further pages come from `show`.
  lost @6 :List(Decision);           # Changes that lost to another source, or wait.
  prompt @7 :Prompt;                 # If asked for.
  promptFailure @8 :Failure;         # Instead, if it can't be made. The commit stands.
}

struct MergeRequest {
  context @0 :Text;
  rev @1 :Text;
  options @2 :WriteOptions $flat;
  strategy @3 :Strategy;

  enum Strategy {
    unset @0;   # A collision stops the merge.
    ours @1;    # Collisions go to the branch that is written to.
    theirs @2;  # Collisions go to `rev`.
    rules @3;   # Those of facts are decided as for two writes; others stop the merge.
  }
}

struct RefRequest {
  # Lists the branches or tags if `name` is empty. Otherwise creates or deletes one, and answers
  # with that one alone. Creating a name that is taken is a conflict.

  context @0 :Text;
  name @1 :Text;
  rev @2 :Text;
  ttl @3 :Int64 $duration;  # A branch is deleted this long after the last write to it.
  delete @4 :Bool;
  page @5 :Text;
  sandboxed @6 :Bool;  # Deny it if another context inherits from a branch of that name.
  about @7 :Subjects $flat;
}

struct Refs {
  branches @0 :List(Ref);
  tags @1 :List(Ref);
  next @2 :Text;

  struct Ref {
    name @0 :Text;
    commit @1 :Text;
    turn @2 :UInt64;
    expiresAt @3 :Int64 $time;
  }
}

struct NoteRequest {
  # Attaches a note to a commit without changing its id, or with no `note`, lists its notes.

  context @0 :Text;
  rev @1 :Text;
  note @2 :Text $json;
  author @3 :Text;
  requestId @4 :Text;
  page @5 :Text;
  about @6 :Subjects $flat;
}

struct Notes {
  commit @0 :Text;
  notes @1 :List(Note);  # Oldest first.
  next @2 :Text;

  struct Note {
    note @0 :Text $json;
    author @1 :Text;
    time @2 :Int64 $time;
  }
}

# ---------------------------------------------------------------------------------------------
# Reading

struct ShowRequest {
  context @0 :Text;
  rev @1 :Text;
  since @2 :Text;    # A commit whose state the caller holds. The answer has only what differs.
  epoch @3 :UInt64;  # The `epoch` that came with that state.
  page @4 :Text;
  only @5 :Part;    # Leave out the other part.
  last @6 :UInt64;  # Only this many of the newest messages. Zero means all. Not with `since`.
  parts @7 :Bool $optional;  # Also give each message as `MessageParts`.

  enum Part {
    unset @0;
    facts @1;
    messages @2;
  }
}

struct Snapshot {
  # A whole state, or if `since` is set, what turns the caller's state into it: drop `removed`,
  # `deprecated` and `removedMessages`; overwrite `facts`; replace each message whose id you hold,
  # and append the others. Weights of the facts that you keep follow from their `decay`.
  #
  # A `since` read gets a whole state, with `reset`, when the caller's copy can't be mended: the
  # context was dropped and made again, something was forgotten, what it inherits has moved, or
  # messages changed order.

  commit @0 :Text;
  parents @1 :List(Text);
  turn @2 :UInt64;
  facts @3 :List(Fact) $keyed;  # The live ones, by key.
  deprecated @4 :List(Deprecated) $keyed;
  messages @5 :List(Text) $json;
  messageIds @6 :List(UInt64) $hex;  # Beside `messages`, one for one.

  incarnation @7 :Text;  # New if the context's name is used again after a drop.
  epoch @8 :UInt64;      # Changes when something is forgotten or inherited, which moves no head.

  since @9 :Text;
  reset @10 :Bool $optional;
  removed @11 :List(Text);
  removedMessages @12 :List(UInt64) $hex;
  next @13 :Text;
  inherits @14 :List(Link);
  earlierMessages @15 :UInt64 $optional;  # How many `last` has left out, forgotten ones included.
  parts @16 :List(MessageParts);  # If asked for: beside `messages`, one for one.
  tools @17 :Text $json;     # With `since`, these two are given only if they have changed.
  settings @18 :Text $json;
}

struct MessageParts {
  # A message in one form for display, whichever provider's or framework's shape it has.

  speaker @0 :Text;  # `user`, `assistant`, `system`, `tool`, or a role that is none of those.
  name @1 :Text;     # The participant's or the tool's, if the message gives one.
  parts @2 :List(Part);

  struct Part {
    kind @0 :Kind;
    text @1 :Text;  # For a call, its arguments.
    name @2 :Text;  # The tool's.
    id @3 :Text;    # Joins a call to its result.
    isError @4 :Bool $optional;
    attachments @5 :List(File);  # They follow the text.
  }

  struct File {
    id @0 :Text;    # If it is stored as an attachment.
    type @1 :Text;  # As the message states it.
    name @2 :Text;
  }

  enum Kind {
    text @0;
    reasoning @1;
    call @2;
    result @3;
    opaque @4;   # The provider's own work, such as a search. The text describes it.
    unknown @5;  # The text is the JSON of a shape that ctxvc doesn't know.
  }
}

struct GetRequest {
  context @0 :Text;
  key @1 :Text;
  rev @2 :Text;
}

struct LogRequest {
  context @0 :Text;
  rev @1 :Text;
  limit @2 :UInt64;  # Zero means all.
  all @3 :Bool;      # From every branch and tag, not from `rev`.
  page @4 :Text;

  # Only the commits that meet all of these. A page may then be empty and still have a `next`.
  key @5 :Text;  # Changed this fact.
  author @6 :Text;
  since @7 :Int64 $time;
  until @8 :Int64 $time;
}

struct Log {
  commits @0 :List(CommitInfo);  # Newest first; a commit always comes before its parents.
  next @1 :Text;
}

struct CommitInfo {
  commit @0 :Text;
  parents @1 :List(Text);
  turn @2 :UInt64;
  time @3 :Int64 $time;
  author @4 :Text;
  message @5 :Text;
  summary @6 :Text;  # What it changed, in one line.
  metadata @7 :Text $json;
  branches @8 :List(Text);  # Those that point here.
  tags @9 :List(Text);
  housekeeping @10 :Bool $optional;  # It only records expiry or fading.
  depth @11 :UInt64;  # How many first parents come before it.
  sealed @12 :Bool $optional;  # Retention has trimmed the history before it.
  scheduled @13 :Bool $optional;  # The daemon made it by itself, as housekeeping or otherwise.
  arrivedAt @14 :Int64 $time;  # When it was imported, if `time` is its transcript's.
}

struct DiffRequest {
  context @0 :Text;
  from @1 :Text;
  to @2 :Text;
  page @3 :Text;
  parts @4 :Bool $optional;  # Also give each message as `MessageParts`.
}

struct Diff {
  # Between what was live at each end, so a fact that expired is `removed`. Decay is no change.

  from @0 :Text;
  to @1 :Text;
  added @2 :List(Fact) $keyed;
  removed @3 :List(Fact) $keyed;
  changed @4 :List(Changed) $keyed;
  messages @5 :Messages;
  next @6 :Text;
  policyChanged @7 :Bool $optional;
  inheritsChanged @8 :Bool $optional;
  tools @9 :Sides;  # These four only if they have changed.
  settings @10 :Sides;
  addedAttachments @11 :List(Attachment);
  removedAttachments @12 :List(Attachment);

  struct Sides {
    before @0 :Text $json;
    after @1 :Text $json;
  }

  struct Changed {
    key @0 :Text;
    before @1 :Fact;
    after @2 :Fact;
  }

  struct Messages {
    # A replaced message is in both lists, under one id.
    added @0 :List(Text) $json;
    removed @1 :List(Text) $json;
    addedIds @2 :List(UInt64) $hex;
    removedIds @3 :List(UInt64) $hex;
    addedParts @4 :List(MessageParts);  # These two only if asked for.
    removedParts @5 :List(MessageParts);
  }
}

struct WatchRequest {
  # Waits until something happens in a context, or until `wait` has passed. Call again with the
  # reply's `cursor` to miss nothing. The context need not exist yet.

  context @0 :Text;
  branch @1 :Text;
  since @2 :Text;   # Start after this revision. By default, from now.
  cursor @3 :Text;  # Instead of `since`.
  wait @4 :Int64 $duration;  # At most 30 s. Zero returns at once.
}

struct Events {
  events @0 :List(Event);  # Oldest first.
  cursor @1 :Text;

  struct Event {
    event @0 :Kind;
    commit @1 :CommitInfo $flat;
    notice @2 :Notice;
  }

  enum Kind {
    commit @0;
    dropped @1;  # The context or the branch is gone. Let go of what you hold of it.
    epoch @2;    # Something was forgotten, restored or erased. Let go too, and read again.
    alert @3;
  }
}

# ---------------------------------------------------------------------------------------------
# Transcripts

struct ImportRequest {
  # A run of a transcript's messages, for `main`, a commit each. The context remembers which
  # positions it has, so one that was imported before is passed over, even if it has been removed
  # or forgotten since. If it differs from what was imported, the call is refused whole, unless it
  # is a longer form of the same message (it has the same "id"), which then replaces it.

  context @0 :Text;
  position @1 :UInt64;  # Of the first message, in its transcript, from 0. No gaps.
  messages @2 :List(Text) $json;
  author @3 :Text;
  times @4 :List(Int64) $time;  # If given, when each message was sent.
  events @5 :List(Event);       # In order.
  about @6 :Subjects $flat;

  struct Event {
    # Something between the messages. It has one of the last four.

    position @0 :UInt64;  # Of the message that it comes before.
    number @1 :UInt64;    # Rises from 1 through a transcript. Each message or rewind is applied once.
    time @2 :Int64 $time;

    message @3 :Text $json;  # One that takes no position.
    rewindTo :union {
      unset @4 :Void;
      value @5 :UInt64;  # Go back to this many positions, and leave the rest on a branch.
    }
    tools @6 :Text $json;  # These two go into the commit of the next message.
    settings @7 :Text $json;
  }
}

struct Imported {
  added @0 :UInt64;
  replaced @1 :UInt64;
  present @2 :UInt64;
  branches @3 :List(Text);  # Those that were made for abandoned messages.
}

struct ExportRequest {
  context @0 :Text;
  rev @1 :Text;
  page @2 :Text;
  # Instead of `context`: every version of all that is held under a prefix, or on a person.
  prefix @3 :Text $insteadOfContext;
  subject @4 :Text $insteadOfContext;
  tenant @5 :Text $bound;  # As in `ForgetRequest`.
}

struct Transcript {
  id @0 :Text;
  messages @1 :List(Text) $json;
  next @2 :Text;
  tools @3 :Text $json;
  settings @4 :Text $json;

  # For a prefix or a subject, these take the place of the others.
  contexts @5 :List(Source);
  records @6 :List(Record);  # By context, and then oldest first.
  attachments @7 :List(FilePart);

  struct Source {
    name @0 :Text;
    withheld @1 :UInt64 $optional;  # Records that may be someone else's, and are left out.
  }

  struct Record {
    context @0 :Text;
    kind @1 :Text;
    # `message`, `fact`, `disputed_fact`, `rejected_fact`, a fact's `span` or `condition`, `note`,
    # `settings`, or a commit's `description` or `metadata`.
    time @2 :Int64 $time;
    key @3 :Text;
    value @4 :Text $json;
    source @5 :Text;
    author @6 :Text;
    current :union {
      unset @7 :Void;
      value @8 :Bool;  # For a message or a fact: whether `main` has it now.
    }
  }

  struct FilePart {
    # A large file comes in several parts, in order.

    context @0 :Text;
    id @1 :Text;
    name @2 :Text;
    type @3 :Text;
    offset @4 :UInt64;
    data @5 :Data;
  }
}

# ---------------------------------------------------------------------------------------------
# Attachments

struct Attachment {
  id @0 :Text;  # `ctxvc:` and 32 hexadecimal digits. A message can have it in place of a URL.
  type @1 :Text;  # Its real media type.
  size @2 :UInt64;
  name @3 :Text;
  width @4 :UInt32 $optional;
  height @5 :UInt32 $optional;
  pages @6 :UInt32 $optional;
  sha256 @7 :Text;
}

struct AttachRequest {
  # For a large file, send parts of about 256 KiB in order. Give each but the last `more`, and each
  # but the first the `upload` that the one before was answered with.

  context @0 :Text;
  data @1 :Data;
  more @2 :Bool;
  upload @3 :Text;
  name @4 :Text;
  type @5 :Text;  # Needed only if the bytes and the name don't tell.
  options @6 :WriteOptions $flat;
}

struct Attached {
  upload @0 :Text;                  # For a part with `more`. The last is answered with the rest.
  attachment @1 :Attachment $flat;
  commit @2 :Text;
  unchanged @3 :Bool $optional;     # The branch had these bytes already.
}

struct Attachments {
  attachments @0 :List(Attachment);
  next @1 :Text;
}

struct AttachmentRequest {
  context @0 :Text;
  id @1 :Text;
  page @2 :Text;
}

struct AttachmentPart {
  attachment @0 :Attachment $flat;
  data @1 :Data;
  next @2 :Text;
}

# ---------------------------------------------------------------------------------------------
# The store

struct ContextRequest {
  context @0 :Text;
}

struct ListRequest {
  prefix @0 :Text;  # Whole segments: `t1` covers `t1` and `t1/x`, never `t10`.
  page @1 :Text;
  containing @2 :Text;  # Only names with this text in them, in any ASCII letter case.
  subject @3 :Text;  # For `ls`: only the contexts about this person.
  tenant @4 :Text $bound;  # As in `ForgetRequest`.
}

struct Contexts {
  contexts @0 :List(ContextInfo);  # By name.
  next @1 :Text;
}

struct ContextInfo {
  name @0 :Text;
  updatedAt @1 :Int64 $time;
  expiresAt @2 :Int64 $time;
}

struct ExpireRequest {
  context @0 :Text;
  ttl @1 :Int64 $duration;  # It is dropped this long after the last write to it. Zero: never.
}

struct DropRequest {
  context @0 :Text;
  prefix @1 :Text $insteadOfContext;  # Every context under it.
  dryRun @2 :Bool;  # Only list those under the prefix.
}

struct Dropped {
  dropped @0 :Text;  # The context or the prefix.
  backupsBehind @1 :UInt64 $optional;  # As in `Receipt`.
  contexts @2 :UInt64 $optional;  # How many were under the prefix.
  names @3 :List(Text);           # The first 1,000 of them.
}

struct Verified {
  ok @0 :Bool;
  contexts @1 :UInt64;
  commits @2 :UInt64;
  values @3 :UInt64;
  damage @4 :List(Damage);  # The first 1,000.

  struct Damage {
    context @0 :Text;
    problem @1 :Text;
  }
}

struct Collected {
  commitsRemoved @0 :UInt64;
  bytesBefore @1 :UInt64;
  bytesAfter @2 :UInt64;
}

# ---------------------------------------------------------------------------------------------
# Rules

struct Decision {
  # What became of a change to a live key that another source had set.

  key @0 :Text;
  verdict @1 :Text;  # The standing value was `kept` or `replaced`, or the offer is `held`.
  rule @2 :Text;
  # `authority`, `later_commit`, `later_observation`, `critical`, `forced` or `resolved`.
  standing @3 :Side;
  offered @4 :Side;
  message @5 :Text;  # The same as a sentence, with the way to override.
  time @6 :Int64 $time;
  branch @7 :Text;
  author @8 :Text;
  commit @9 :Text;  # In `audit`, if the write made one.
  context @10 :Text;  # In an `audit` of a prefix.

  struct Side {
    value @0 :Text $json;  # Absent for a removal, an inherited fact or a forgotten value.
    source @1 :Text;
  }
}

struct Finding {
  key @0 :Text;   # A field, or the name of a rule or hold.
  rule @1 :Text;  # One word, such as `type`, `required` or `hold`.
  value @2 :Text $json;  # Never one that is marked `pii`.
  message @3 :Text;
}

struct RevisionRequest {
  context @0 :Text;
  rev @1 :Text;
  page @2 :Text;
}

struct PolicyRequest {
  context @0 :Text;
  policy @1 :Text;  # YAML, as in docs/policy.md. Empty removes the policy.
  name @2 :Text;    # What an error calls it, such as its file.
  options @3 :WriteOptions $flat;
  within @4 :Text $bound;  # A prefix outside which the policy may not recall.
}

struct Policy {
  commit @0 :Text;
  policy @1 :Text;        # The YAML as it was given. Empty if there is none.
  schema @2 :Text $json;  # Its fields, as JSON Schema.
}

struct Validation {
  status @0 :Status;
  errors @1 :List(Finding);
  warnings @2 :List(Finding);
  commit @3 :Text;

  enum Status {
    green @0;
    yellow @1;  # It has warnings.
    red @2;     # It has errors.
  }
}

struct Review {
  commit @0 :Text;
  conflicts @1 :List(Claim);  # Changes to critical fields.
  doubtful @2 :List(Fact);    # Those with a confidence under 0.85.
  unverified @3 :List(Fact);  # To ask the user about.
  holds @4 :List(Finding);
  next @5 :Text;
  interrupts @6 :List(Interrupt);  # Where a LangGraph graph waits for an answer, if one does.

  struct Interrupt {
    id @0 :Text;
    node @1 :Text;
    value @2 :Text $json;
  }

  struct Claim {
    key @0 :Text;
    standing @1 :Fact;
    offered @2 :Fact;  # Absent if the source wants the fact gone.
    offeredBy @3 :Text;
  }
}

struct FactRequest {
  context @0 :Text;
  key @1 :Text;
  options @2 :WriteOptions $flat;
  source @3 :Text;  # Who asks. `api:app` by default.
}

struct ResolveRequest {
  fact @0 :FactRequest $flat;
  choice @1 :Choice;
  value @2 :Text $json;  # Instead of a choice. Its source is `user:review` by default.

  enum Choice {
    unset @0;
    accept @1;  # Take the claim that waits. With none, confirm the fact.
    reject @2;  # Drop the claim that waits. With none, deprecate the fact.
  }
}

struct LabelRequest {
  context @0 :Text;
  prefix @1 :Text $insteadOfContext;  # With `fromMetadata`, the default is every context.
  about @2 :Subjects $flat;
  fromMetadata @3 :Text $insteadOfContext;
  # Instead of a subject: the member of commits' metadata that holds the id, or a JSON pointer.
  remove @4 :Bool;
  dryRun @5 :Bool;
}

struct Labelled {
  contexts @0 :UInt64;
  skipped @1 :UInt64;  # Contexts that have no such metadata.
}

struct TenantRequest {
  tenant @0 :Text $bound;
}

struct CertificatesRequest {
  id @0 :Text;       # Only this one.
  pending @1 :Bool;  # Only those that are not yet erased or restored.
  tenant @2 :Text $bound;
  page @3 :Text;
}

struct Certificates {
  certificates @0 :List(Text) $json;  # Oldest first. docs/subjects.md lists their members.
  next @1 :Text;
}

struct CertificateRequest {
  certificate @0 :Text $json;  # Or the whole answer of a `forget`.
  tenant @1 :Text $bound;
}

struct CertificateResult {
  certificate @0 :Text $json;
}

struct PublicKey {
  pem @0 :Text;
}

struct AuditRequest {
  context @0 :Text;
  key @1 :Text;  # Only what concerns this key.
  page @2 :Text;
  prefix @3 :Text $insteadOfContext;  # Each context under it, in order.
}

struct Audit {
  # Each list is oldest first, and covers every branch.
  decisions @0 :List(Decision);
  erasures @1 :List(Receipt);
  alerts @2 :List(Notice);
  next @3 :Text;
}

struct Notice {
  kind @0 :Text;
  # `forgotten`, `restored` or `erased`, or one of the alerts: `asked_for_forgotten`,
  # `wrote_forgotten`, `detected`, `relied_on_deprecated`, `breaker`, `unhealthy` or
  # `erasure_overdue`.
  time @1 :Int64 $time;
  receipt @2 :UInt64 $optional;
  key @3 :Text;
  detector @4 :Text;
  message @5 :Text;
  raisedIn @6 :Text;  # In an `audit` of a prefix: the context.
}

# ---------------------------------------------------------------------------------------------
# Forgetting

struct ForgetRequest {
  context @0 :Text;
  prefix @1 :Text $insteadOfContext;  # Every context under it.

  # Exactly one of these three, or `attachment`.
  key @2 :Text;   # Every version, and copies of those with 8 characters or more.
  text @3 :Text;  # Every copy, as a person would read it.
  all @4 :Bool;   # Every value but the policy.

  reason @5 :Text;
  author @6 :Text;
  after :union {
    unset @7 :Void;
    value @8 :Int64 $duration;  # The grace period: 24 hours by default.
  }
  now @9 :Bool;  # No grace period. Returns once the store has purged it.
  dryRun @10 :Bool;
  insideWords @11 :Bool;  # Part of a longer word or number is a copy too.
  attachment @12 :Text;  # An attachment's id. The facts that are derived from it go too.

  subject @13 :Text $insteadOfContext;
  # Instead of a context: remove the contexts that are about this person, and cut what identifies
  # them, and any texts, out of the others. `prefix` limits both. The answer has a certificate.
  everywhere @14 :Bool $insteadOfContext;
  # Or: cut the texts out of every context. This has a certificate too.

  # The rest are for those two.
  texts @15 :List(Text);  # Besides `text`.
  tenant @16 :Text $bound;
  # Whose subject is meant, if several tenants have the id; `/` stands for labels that belong to no
  # prefix. It is also the default of `prefix`.
  case @17 :Text;    # Your own number for the request.
  noWait @18 :Bool;  # Answer as soon as the request is stored. The certificate shows its progress.
}

struct Receipt {
  # It holds nothing of what was forgotten.

  receipt @0 :UInt64 $optional;  # Its number within the context. A plan has none.
  context @1 :Text;
  scope @2 :Scope;
  key @3 :Text;
  status @4 :Status;
  reason @5 :Text;
  author @6 :Text;
  requestedAt @7 :Int64 $time;
  eraseAt @8 :Int64 $time;
  settledAt @9 :Int64 $time;  # When it was erased or restored.
  valuesRemoved @10 :UInt64;
  valuesRedacted @11 :UInt64;
  mayRemainIn @12 :Text;  # Once erased: where a database may keep bytes, out of the daemon's reach.
  prefix @13 :Text;       # If the `forget` was of every context under one.
  backupsBehind @14 :UInt64 $optional;
  # Backup folders whose ledgers have yet to hear of it. A restore from one would undo it.
  branchesRenamed @15 :UInt64 $optional;  # Tags too.
  removesContext @16 :Bool $optional;
  certificate @17 :Text;  # The id of the request that it is a part of.

  enum Scope {
    key @0;
    text @1;
    context @2;
    attachment @3;
  }

  enum Status {
    planned @0;   # Nothing was done: a dry run, or only names were found.
    hidden @1;    # No read shows it, and `restore` can undo that.
    erasing @2;   # It can't be restored, but the files or a backup's ledger are yet to be written.
    erased @3;    # The store has purged it; docs/forgetting.md says what that leaves.
    restored @4;
  }
}

struct Forgotten {
  contexts @0 :UInt64;       # In how many something was found.
  receipts @1 :List(Entry);  # One for each of them, as far as a page goes. `audit` has the rest.
  shortValues @2 :UInt64;    # Values of the key that are too short to look for copies of.
  trimmed @3 :UInt64 $optional;
  # Contexts whose history retention has trimmed. Copies of the key's trimmed values are not found.
  backupsBehind @4 :UInt64 $optional;  # Backup folders that can't be reached.
  attachmentsUnsearched @5 :UInt64 $optional;  # Images, PDFs and the like, which may hold the text.
  certificate @6 :Text $json;
  left @7 :List(Left);  # The first 1,000 of the person's values whose copies stay.

  struct Left {
    key @0 :Text;   # Absent for the subject's id.
    text @1 :Text;  # Only in a dry run.
    why @2 :Reason;

    enum Reason {
      short @0;          # Under 8 characters, or a category.
      common @1;         # A policy names it.
      untrusted @2;      # It is from a model or the web.
      sharedContext @3;  # Nothing says whose it is.
      heldByOthers @4;
    }
  }

  struct Entry {
    receipt @0 :Receipt $flat;
    facts @1 :List(Text);  # The first 1,000 keys that lose a version, or a part of one.
    messages @2 :UInt64;
    copiesLeft @3 :UInt64;
    # Values that keep one of the short ones, or something near to a text, such as a longer word.
    namesLeft @4 :List(Text);  # Keys and names that hold the text, shown without it.
    attachments @5 :UInt64 $optional;
    passages @6 :List(Text);  # In a dry run with a certificate: the first 20, with ⟦what would go⟧.
    writtenForPerson @7 :UInt64 $optional;  # How many of the subject's messages and facts stay.
  }
}

struct RestoreRequest {
  fact @0 :FactRequest $flat;
  receipt @1 :UInt64;  # Instead of a key, for any erasure in its grace period.
  prefix @2 :Text $insteadOfContext;
  # Undo that `forget` in every context under it. With a key, give no context.
  certificate @3 :Text $insteadOfContext;
  # Or undo a whole request, by its id or else by its `subject`. Give no context then.
}

struct Restored {
  committed @0 :Committed $flat;  # `unchanged` if an erasure was undone, which moves no head.
  receipts @1 :List(Receipt);
  certificate @2 :Text $json;
}

# ---------------------------------------------------------------------------------------------
# Prompts

struct RenderOptions {
  budget :union {
    unset @0 :Void;
    value @1 :UInt64;  # Tokens. By default the policy's, or else 8,000. Zero is refused.
  }
  format @2 :Format;
  recallFrom @3 :Text;  # A prefix whose other contexts recall draws on too. By default the policy's.
  noRecall @4 :Bool $optional;

  enum Format {
    unset @0;  # `xml`.
    xml @1;
    openai @2;
    anthropic @3;
    responses @4;
    gemini @5;
    aiSdk @6 $named("ai-sdk");
  }
}

struct RenderRequest {
  context @0 :Text;
  rev @1 :Text;
  options @2 :RenderOptions $flat;
  parts @3 :Bool $optional;  # Also give each message as `MessageParts`.
  within @4 :Text $bound;    # A prefix outside which nothing is recalled.
}

struct Prompt {
  # The members of a request, ready to send, under the names that its provider gives them.

  text @0 :Text;                  # For `xml`.
  system @1 :Text $json;          # For `anthropic`: a string, or a list of blocks.
  messages @2 :List(Text) $json;  # For `openai`, `anthropic` and `ai-sdk`.
  instructions @9 :Text $json;    # This string and `input` are for `responses`.
  input @10 :List(Text) $json;
  systemInstruction @11 :Text $json $named("systemInstruction");  # This and `contents`: `gemini`.
  contents @12 :List(Text) $json;
  tools @13 :Text $json;     # If the state has any. `xml` has them in its text.
  settings @14 :Text $json;

  tokens @3 :UInt64;
  omitted @4 :Omitted;
  warnings @5 :List(Finding);  # Why the state is yellow, and what could not be sent.
  receipt @6 :Text $json;      # Pass it on, as it is, with the commit of the model's reply.
  spent @7 :Spent;
  parts @8 :List(MessageParts);  # If asked for: beside the messages, one for one.

  struct Spent {
    # Where `tokens` went. All but `budget` and `recalled` add up to it.
    budget @0 :UInt64;
    system @1 :UInt64;  # With the guide and the format's own framing.
    summaries @2 :UInt64;
    facts @3 :UInt64;  # With the notes.
    history @4 :UInt64;
    tools @5 :UInt64 $optional;
    recalled @6 :UInt64 $optional;  # A part of `history`.
  }

  struct Omitted {
    messages @0 :UInt64;
    facts @1 :UInt64;
    shortened @2 :UInt64;  # Messages and facts that are there only in part.
  }
}

struct WhyRequest {
  context @0 :Text;
  rev @1 :Text;
  parts @2 :Bool $optional;  # Also give each message of the prompt as `MessageParts`.
  within @3 :Text $bound;    # As in `RenderRequest`.
}

struct Why {
  # What the model was given before it wrote a commit.

  commit @0 :Text;
  traceId @1 :Text;
  reliedOn @2 :List(Text);
  exact @3 :Bool;  # Whether `prompt` is the same as it was then.
  note @4 :Text;   # If not, why.
  receipt @5 :Text $json;  # As it was attached.
  prompt @6 :Prompt;
  recalled @7 :List(Source);  # Where its passages from other contexts are.
  # For a call that the proxy recorded: the body that the provider got, and how the call went.
  request @8 :Text $json;
  call @9 :Text $json;

  struct Source {
    context @0 :Text;
    key @1 :Text;  # For a fact.
    index :union {
      unset @2 :Void;
      value @3 :UInt64;  # For a message: its place, from 0, as it was then.
    }
  }
}

struct InheritRequest {
  # Adds a context to those that this one inherits facts and a policy from, or changes its
  # revision, or removes it. Of several, the one added last wins.

  context @0 :Text;
  from @1 :Text $namesContext;
  rev @2 :Text;  # A branch, which is followed as it moves, or any other revision, which is not.
  remove @3 :Bool;
  options @4 :WriteOptions $flat;

  # Of this context and those that inherit from it, `percent` read `canary` instead of `rev`.
  canary @5 :Text;
  percent @6 :Float64 $optional;
  shadow @7 :Bool;  # They are served `rev`, and `canary` is only rendered and compared.
}

struct Link {
  context @0 :Text;
  rev @1 :Text;
  canary @2 :Text;
  percent @3 :Float64 $optional;
  shadow @4 :Bool $optional;
}

# ---------------------------------------------------------------------------------------------
# Debugging

struct BlameRequest {
  context @0 :Text;
  key @1 :Text;  # By default, every live fact.
  rev @2 :Text;
  page @3 :Text;
  seen @4 :Bool;  # The key's fact as it was in the prompt that `why` gives for `rev`.
}

struct Blame {
  facts @0 :List(Entry) $keyed;
  next @1 :Text;

  struct Entry {
    key @0 :Text;
    value @1 :Text $json;
    commit @2 :Text;  # The one that wrote this value, however it got to the branch.
    turn @3 :UInt64;
    time @4 :Int64 $time;
    source @5 :Text;
    trust @6 :Trust;
    author @7 :Text;
    message @8 :Text;
    inheritedFrom @9 :Text;  # The context that `commit` belongs to, if it is another.
    offeredIn @10 :Text;  # If the value waited for a person, where; `commit` then accepted it.
    derivedFrom @11 :List(Text);  # Keys, messages and attachments.
    span @12 :Text $json;         # The place in its source, such as a page.
  }
}

struct SearchRequest {
  text @0 :Text;     # Words, all of which must occur in some form, and phrases in double quotes.
  context @1 :Text;  # With neither this nor `prefix`, the whole store.
  prefix @2 :Text;
  history @3 :Bool;  # Every version on every branch, not only what is live on `main`.
  limit @4 :UInt32;  # 20 by default, and at most 1,000.

  role @5 :Text;  # `user`, `assistant`, `tool`, `system`, `retrieved`, `fact`, or an application's own.
  since @6 :Int64 $time;
  until @7 :Int64 $time;
}

struct Hits {
  hits @0 :List(Hit);  # The best first.
  total @1 :UInt64;    # With those past the limit.
  estimated @2 :Bool $optional;  # `total` is extrapolated from the best few hundred.

  struct Hit {
    context @0 :Text;
    commit @1 :Text;  # The one that wrote it.
    snippet @2 :Text;
    score @3 :Float64;
    turn @4 :UInt64;
    key @5 :Text;        # For a fact.
    messageId @6 :Text;  # For a message.
    inheritedFrom @7 :Text;  # The context that `commit` belongs to, if it is another.
  }
}

struct RecallRequest {
  text @0 :Text;     # A question or a message, of any length.
  context @1 :Text;  # With neither this nor `prefix`, the whole store.
  prefix @2 :Text;
  limit @3 :UInt32;    # 10 by default, and at most 1,000.
  at @4 :Int64 $time;  # When it is asked, for words such as "last week". By default now.

  role @5 :Text;  # These three are as in `SearchRequest`.
  since @6 :Int64 $time;
  until @7 :Int64 $time;
}

struct FindFactsRequest {
  prefix @0 :Text;
  text @1 :Text;         # A question, as for `recall`.
  where @2 :Text $json;  # A filter of values, such as {"kind": "book", "price": {"$lt": 20}}.
  offset @3 :UInt32;
  limit @4 :UInt32;  # 10 by default.
  model @5 :Text;    # As given to `embed`.
  vector @6 :List(Float64);  # That model's. A score is then the cosine, and `text` is not used.
  page @7 :Text;
}

struct FoundFacts {
  facts @0 :List(Entry);
  unembedded @1 :List(Text);  # With `model`: the contexts that need `embed`.
  next @2 :Text;

  struct Entry {
    context @0 :Text;
    fact @1 :Fact;
    score :union {
      unset @2 :Void;
      value @3 :Float64;
    }
  }
}

struct EmbedRequest {
  context @0 :Text;
  model @1 :Text;  # Any name. With another name or other dimensions, all is embedded anew.
  dimensions @2 :UInt32;
  vectors @3 :List(Vector);

  struct Vector {
    text @0 :Text;  # As an earlier answer gave it.
    numbers @1 :List(Float64);
  }
}

struct Unembedded {
  texts @0 :List(Text);  # Masked as for a model.
  done @1 :Bool;         # Otherwise call again, even if there are no texts.
}

struct Recalled {
  hits @0 :List(Passage);  # The best first, and one at most for each message or fact.
  warning @1 :Text;  # If the embedding endpoint is failing, so that only words counted.

  struct Passage {
    context @0 :Text;
    index :union {
      unset @1 :Void;
      value @2 :UInt64;  # For a message: its place, from 0, among those that `show` gives.
    }
    key @3 :Text;  # For a fact.
    text @4 :Text;  # Masked as for a model. Of a long message, the best passage.
    score @5 :Float64;
    role @6 :Text;
    name @7 :Text;  # The speaker's.
    time @8 :Int64 $time;
    messageId @9 :Text;
    inheritedFrom @10 :Text;  # The context that holds the fact, if it is another.
  }
}

# ---------------------------------------------------------------------------------------------
# Access

struct Grant {
  # What a token allows. Tokens apply to HTTP; whoever speaks this protocol may do everything.

  id @0 :Text;      # Names the token in `listTokens` and `revokeToken`. Ignored on creation.
  name @1 :Text;    # The author of its commits. By default `token-ID`.
  prefix @2 :Text;  # Only contexts under it, by whole segments.
  readOnly @3 :Bool;
  authority @4 :Authority;  # The highest that its facts may claim. `user` by default.
  noMain @5 :Bool;          # It writes only to other branches, so it can't merge its own work.
  expiresAt @6 :Int64 $time;
  noProxy @7 :Bool $optional;  # It may not call providers, through the proxy or by `replay`.
}

enum Authority {
  unset @0;
  user @1;
  api @2;
  model @3;
  web @4;
}

struct TokenRequest {
  grant @0 :Grant $flat;
  ttl @1 :Int64 $duration;  # Instead of `expiresAt`.
}

struct NewToken {
  token @0 :Text;  # For `Authorization: Bearer`. Only its hash is kept, so it is shown just once.
  grant @1 :Grant $flat;
}

struct Grants {
  tokens @0 :List(Grant);
}

struct RevokeRequest {
  id @0 :Text;
}

struct McpRequest {
  message @0 :Text;  # JSON-RPC, as it was received. A malformed one gets a JSON-RPC error.
  context @1 :Text;  # For tool calls that name none. By default `memory`, under the prefix.
  branch @2 :Text;   # Of that context, for tool calls that name none.
  grant @3 :Grant;   # What the tools may do. Here the defaults are the name `mcp` and `model`.
}

struct McpResponse {
  message @0 :Text;  # One line, or empty if the message calls for no answer.
}

# ---------------------------------------------------------------------------------------------
# Backups

struct BackupRequest {
  folder @0 :Text;      # An absolute path. With none, the answer only lists the folders.
  ledgerOnly @1 :Bool;  # Only bring the folder's erasure ledger up to date.
  keep @2 :UInt32;      # Afterwards, remove all but this many of the newest. Zero keeps all.
  release @3 :Bool;     # Instead, stop adding erasures to that folder's ledger.
}

struct Backup {
  backup @0 :UInt64 $optional;  # Its number within the folder, from 1.
  time @1 :Int64 $time;
  contexts @2 :UInt64;
  bytes @3 :UInt64;       # Of the files that it consists of.
  bytesAdded @4 :UInt64;  # Of those that no earlier backup had.
  erasures @5 :UInt64;    # In the ledger.
  removed @6 :UInt64;     # Older backups.
  folders @7 :List(Folder);  # All whose ledgers the daemon adds each erasure to.

  struct Folder {
    path @0 :Text;
    problem @1 :Text;  # Why its ledger lacks an erasure, if it does.
  }
}

# ---------------------------------------------------------------------------------------------
# Moving a context

struct Inventory {
  inventory @0 :Data;  # What this store has of the context, for another's `bundle`.
}

struct BundleRequest {
  context @0 :Text;
  inventory @1 :Data;  # The receiver's. By default, it is taken to have nothing.
  page @2 :Text;       # Each is good for one call, within a minute.
  erasuresOnly @3 :Bool;
}

struct BundlePart {
  data @0 :Data;  # The pages, joined, are the bundle.
  next @1 :Text;
}

struct UnbundleRequest {
  # A bundle may come in parts. Nothing takes effect until the last has come and all is verified.

  context @0 :Text;  # By default, the name in the bundle.
  data @1 :Data;
  upload @2 :Text;  # From the reply to the part before.
  more @3 :Bool;    # This part is not the last.
  force @4 :Bool;
  # Keep a branch that has diverged under another name, and take the bundle's. Create a context
  # even if the bundle lacks an erasure that this store has made in it.
  within @5 :Text $bound;  # A prefix that must cover the context, and all that it inherits from.
  withDoubtful @6 :Bool;
  # Take commits that may have left this store before a `forget`, which could then not look at them.
}

struct Unbundled {
  upload @0 :Text;  # If more was announced. The rest is then empty.
  context @1 :Text;
  commits @2 :UInt64;  # Those that were new here, as for the next two.
  notes @3 :UInt64;
  erasures @4 :UInt64;
  refs @5 :List(Moved);
  inherits @6 :List(Text);  # Contexts that it reads from, which a bundle doesn't hold.
  unmatched @7 :List(UInt64);
  # Receipts of erasures whose text may still be here, in commits of the side that didn't forget
  # it, because neither side still shows what it was. Forget it again.

  struct Moved {
    name @0 :Text;
    commit @1 :Text;   # Where it is now.
    outcome @2 :Text;
    # `created`, `moved`, `replaced`, `unchanged`, `ahead` of the bundle, or `withheld` as doubtful.
    keptAs @3 :Text;   # If it was replaced: the name of what it was.
  }
}

# ---------------------------------------------------------------------------------------------
# Operating

struct RetainRequest {
  # Applies a retention rule now. With neither age, applies the daemon's configured rules.

  prefix @0 :Text;
  dropIdle @1 :Int64 $duration;   # Drop contexts that have gone unwritten for this long.
  trimAfter @2 :Int64 $duration;  # Remove older history. Branches and tags keep their states.
  dryRun @3 :Bool;
}

struct Retained {
  dryRun @0 :Bool $optional;
  contextsDropped @1 :UInt64;
  contextsTrimmed @2 :UInt64;
  commitsRemoved @3 :UInt64;   # By trimming.
  contexts @4 :List(Entry);    # The first 1,000.

  struct Entry {
    name @0 :Text;
    action @1 :Action;
    commitsRemoved @2 :UInt64 $optional;
    reason @3 :Text;  # Why it was spared.
  }

  enum Action {
    dropped @0;
    trimmed @1;
    spared @2;
  }
}

struct Status {
  about @0 :About $flat;
  ready @1 :Bool;     # It can write, and is not stopping.
  problems @2 :List(Text);
  startedAt @3 :Int64 $time;
  contexts @4 :UInt64;
  diskBytes @5 :UInt64;
  memoryBytes @6 :UInt64;
  cacheBytes @7 :UInt64;
  cacheBytesMax @8 :UInt64;
  connections @9 :UInt64;
  calls @10 :UInt64;     # Since it started, as is the next.
  failures @11 :UInt64;  # Those that were not the caller's fault.
  schedulerLag @12 :Int64 $duration;  # How long the oldest due work has waited.
  erasuresOverdue @13 :UInt64;
  contextsToEmbed @14 :UInt64 $optional;  # Those that may have texts with no embedding yet.
}

struct DiskUse {
  contexts @0 :List(Entry);  # By name.
  next @1 :Text;

  struct Entry {
    name @0 :Text;
    bytes @1 :UInt64;  # An estimate of its share of the store's files.
  }
}

# ---------------------------------------------------------------------------------------------
# Sources

struct RefreshRequest {
  context @0 :Text;
  sources @1 :List(Text);  # By default, all that the policy names.
  options @2 :WriteOptions $flat;
}

struct Refreshed {
  committed @0 :Committed $flat;
  fields @1 :List(Field) $keyed;

  struct Field {
    key @0 :Text;
    source @1 :Text;
    status @2 :Status;
    problem @3 :Text;  # Unless it is fresh.
  }

  enum Status {
    fresh @0;
    fallback @1;     # The last good value still serves.
    unavailable @2;
  }
}

# ---------------------------------------------------------------------------------------------
# Rollouts and feedback

struct RolloutRequest {
  context @0 :Text;  # The one that holds the link.
  from @1 :Text $namesContext;     # Needed if several of its links have a canary.
  action @2 :Action;
  options @3 :WriteOptions $flat;

  enum Action {
    unset @0;
    promote @1;   # Every child reads the canary from now on.
    withdraw @2;
  }
}

struct Rollout {
  link @0 :Link;  # As it was before any action.
  since @1 :Int64 $time;  # When the counting began.
  stable @2 :Arm;
  canary @3 :Arm;
  shadowed @4 :UInt64;     # Prompts that were rendered both ways.
  differences @5 :UInt64;  # How many of those differed.
  committed @6 :Committed;  # If there was an action.

  struct Arm {
    commitsAccepted @0 :UInt64;
    commitsRefused @1 :UInt64;  # By the policy.
    validations @2 :UInt64;     # Each render counts as one.
    red @3 :UInt64;
    successes @4 :UInt64;       # As callers have reported them, as is the next.
    failures @5 :UInt64;
  }
}

struct FeedbackRequest {
  context @0 :Text;
  kind @1 :Kind;
  rev @2 :Text;  # The reply's commit.
  text @3 :Text;
  key @4 :Text;  # The fact that was wrong, if it is known.
  author @5 :Text;
  requestId @6 :Text;
  about @7 :Subjects $flat;

  enum Kind {
    # All but the first two count as failures.
    unset @0;
    success @1;
    failure @2;
    wrongFact @3;
    missedStep @4;
    wrongTone @5;
  }
}

struct ScopeRequest {
  context @0 :Text;  # With neither this nor `prefix`, the whole store.
  prefix @1 :Text;
  since @2 :Int64 $time;  # Only what has happened from then on.
}

struct Digest {
  reports @0 :UInt64;
  replies @1 :UInt64;         # That they are about.
  withoutReceipt @2 :UInt64;  # Replies whose prompts are not known, so they are in no group.
  facts @3 :List(Group);      # The most reported first, as in the next.
  sources @4 :List(Group);
  partial @5 :Bool $optional;  # A limit was met; ask for a narrower prefix or a later time.

  struct Group {
    name @0 :Text;     # A key, or a source.
    heldBy @1 :Text;   # For an inherited fact, the context to mend it in.
    reports @2 :UInt64;
    named @3 :UInt64;  # How many of them point at it themselves.
    wrongFact @4 :UInt64;
    missedStep @5 :UInt64;
    wrongTone @6 :UInt64;
    successes @7 :UInt64;  # Reported of other replies whose prompts held it.
    examples @8 :List(Example);
  }

  struct Example {
    context @0 :Text;
    commit @1 :Text;
    kind @2 :FeedbackRequest.Kind;
    text @3 :Text;
  }
}

# ---------------------------------------------------------------------------------------------
# Health

struct Health {
  status @0 :Standing;  # The worst of the figures'.
  contexts @1 :UInt64;  # That were looked at.
  sampled @2 :Bool $optional;  # There are more, and these stand for them.
  figures @3 :Figures $flat;
  checks @4 :List(Check) $keyed;  # One for each figure, under its name.
  trend @5 :List(Point);          # Oldest first.
  alerts @6 :List(Alert);         # The latest, newest first.

  enum Standing {
    unknown @0;  # There is nothing to judge by.
    good @1;
    offAim @2;
    alert @3;
  }

  struct Figures {
    # Each is a number, or `null` where there is nothing to count.
    requiredShare @0 :Text $json;
    knowledgeAgeSeconds @1 :Text $json;
    redShare @2 :Text $json;
    verifiedShare @3 :Text $json;
    conflictShare @4 :Text $json;
    settledShare @5 :Text $json;
    entityDensity @6 :Text $json;
  }

  struct Check {
    name @0 :Text;
    status @1 :Standing;
    count @2 :UInt64;  # What the figure is of: fields, facts, validations, writes or prompts.
    higherIsBetter @3 :Bool;
    aim @4 :Float64;
    alertAt @5 :Text $json;  # A number, or `null` if it raises none.
  }

  struct Point {
    time @0 :Int64 $time;
    figures @1 :Figures $flat;
  }

  struct Alert {
    context @0 :Text;
    notice @1 :Notice $flat;
  }
}

struct Inspector {
  url @0 :Text;
  token @1 :Text;
  expiresAt @2 :Int64 $time;
}

# ---------------------------------------------------------------------------------------------
# LangGraph's threads
#
# Values are JSON in the spelling that docs/format.md gives. A stored message has a number, and a
# saver that holds the message may send the number in its place, together with the cursor that it
# got the number with.

struct CheckpointQuery {
  context @0 :Text;
  branch @1 :Text;
  ns @2 :Text;  # The namespace. Empty for the outer graph. A listing without it has them all.
  id @3 :Text;  # Without it, the latest, or in a listing all.
  cursor @4 :Text;
  have @5 :List(UInt64);  # The messages that the caller holds.
  before @6 :Text;        # For a listing: only smaller ids.
  limit @7 :UInt32;       # Of a page.
  page @8 :Text;
}

struct CheckpointHeading {
  ns @0 :Text;
  id @1 :Text;
  parent @2 :Text;
  fields @3 :Text $json;  # LangGraph's checkpoint, but for its id and values.
  metadata @4 :Text $json;
  commit @5 :Text;  # Only in answers.
}

struct Checkpoints {
  checkpoints @0 :List(CheckpointHeading);  # The greatest id first.
  next @1 :Text;
}

struct TaskWrites {
  task @0 :Text;
  path @1 :Text;
  writes @2 :List(Write);

  struct Write {
    channel @0 :Text;
    value @1 :Text $json;
  }
}

struct FoundCheckpoint {
  heading @0 :CheckpointHeading;  # Absent if there is no such checkpoint.
  values @1 :Text $json;          # All channels but the messages.
  messages @2 :List(UInt64);      # Absent if no channel is a list of messages.

  bodies @3 :Text $json;
  # The messages that the caller lacks, by number. If they don't all fit in one answer, ask again.

  writes @4 :List(TaskWrites);  # Those that stand, in LangGraph's order.
  cursor @5 :Text;              # Without one, the numbers are good for this answer only.
  keepsHeld @6 :Bool;           # If false, the caller must discard the messages that it held.
  cut @7 :List(Text);           # The channels that `forget` has cut, if any.
}

struct CheckpointRequest {
  context @0 :Text;
  branch @1 :Text;
  author @10 :Text;
  force @11 :Bool;
  sandboxed @12 :Bool;  # These four are as in `WriteOptions`.
  about @13 :Subjects $flat;

  heading @2 :CheckpointHeading;
  values @3 :Text $json;     # The channels that have changed.
  unchanged @4 :Text $json;  # Those that were `cut`, or without a cursor all the others.

  messages @5 :List(Text) $json;
  # Objects and numbers. Absent if no channel is a list of messages. With `drop`, they take the
  # place of only those of the parent's messages, or follow the rest if `drop` is empty.

  drop @6 :List(UInt64);
  writes @7 :List(TaskWrites);
  cursors @8 :List(Text);
  receipt @14 :Text $json;  # As in `CommitRequest`.

  comesFrom @9 :CheckpointHeading;
  # The namespace and id of a checkpoint that this one's state comes from. If that has been deleted
  # or forgotten, the call is `notFound`, so that a running graph doesn't bring the state back.

  isCopy @15 :Bool;
  # It comes from another saver. The call is `invalid` if the thread has run here since the last
  # copy, or has been pruned or forgotten.
}

struct SavedCheckpoint {
  commit @0 :Text;            # Absent for `checkpoint/write`.
  found @1 :Bool;             # False if `checkpoint/write` has found no such checkpoint.
  messages @2 :List(UInt64);  # The numbers of those that were sent.
  cursor @3 :Text;            # Absent if the numbers are not known.
  lost @4 :List(Decision);    # The changes to channels that wait for review, if any do.
}

struct CopyThreadRequest {
  context @0 :Text;
  target @1 :Text $namesContext;
}

struct RemoveCheckpointsRequest {
  context @0 :Text;
  runs @1 :List(Text);  # Take the checkpoints with these `run_id`s out. They stay in the history.
  keepLatest @2 :Bool;  # Trim the history down to what the graph needs to go on.
}

struct CheckpointCount {
  count @0 :UInt64;
}

# ---------------------------------------------------------------------------------------------
# Calls to a model

struct BeginCallRequest {
  context @0 :Text;
  prefix @1 :Text $bound $insteadOfContext;
  # With no `context`, the call continues a conversation under this prefix, or starts one there.
  # Nothing is recalled from outside it.
  options @2 :WriteOptions $flat;
  provider @3 :Text;  # Its name in the configuration, for `replay`.
  body @4 :Text $json;
  render @5 :RenderOptions $flat;  # `format` is the body's. With a `budget`, the call is managed.
  inherit @6 :Text;  # First link `context` to this one under `prefix`, unless it is linked already.
}

struct BegunCall {
  context @0 :Text;
  call @1 :Text $json;  # The record of the call. Add its outcome, and give it to `endCall`.

  # These are set for a managed call.
  body @2 :Text $json;  # To send in place of the caller's.
  receipt @3 :Text $json;
  warnings @4 :List(Text);
}

struct EndCallRequest {
  context @0 :Text;
  options @1 :WriteOptions $flat;
  call @2 :Text $json;
  receipt @3 :Text $json;
  traceId @4 :Text;
  reply @5 :List(Text) $json;  # The model's messages. None if the call failed.
}

struct ProxyRequest {
  provider @0 :Text;  # By default the only one.
  token @1 :TokenRequest $flat;
}

struct ProxyAccess {
  baseUrl @0 :Text;  # For an SDK, with `token` as its API key.
  token @1 :Text;
  providerUrl @2 :Text;
}

struct AffectedRequest {
  context @0 :Text;
  key @1 :Text;
  rev @2 :Text;             # Where the fact has the version that is meant.
  prefix @3 :Text $bound;   # Only the replies under it.
  since @4 :Int64 $time;
  until @5 :Int64 $time;
  page @6 :Text;
}

struct Affected {
  value @0 :Text $json;
  replies @1 :List(Reply);  # By context, and then oldest first.
  unchecked @2 :List(Text);  # Contexts with a receipt that can't be followed any more, as after a trim.
  next @3 :Text;

  struct Reply {
    context @0 :Text;
    commit @1 :Text;
    turn @2 :UInt64;
    time @3 :Int64 $time;
    text @4 :Text;  # Its start.
  }
}

struct ReplayRequest {
  context @0 :Text;
  rev @1 :Text;        # The commit of a reply that was recorded, or that has a receipt.
  at @2 :Text;         # Take the facts from this revision. By default they are today's, from `main`.
  knowledge @3 :Text;  # The inherited context that `at` is a revision of. By default `context`.
  policy @4 :Text;     # YAML, in place of the policy in force.
  provider @5 :Text;   # By default the call's own, or the only one.
  model @6 :Text;
  options @7 :RenderOptions $flat;  # By default those of the call.
  dryRun @8 :Bool;     # Only make the request, and count its tokens.
  within @9 :Text $bound;  # As in `RenderRequest`.
}

struct Replayed {
  context @0 :Text;
  commit @1 :Text;
  then @2 :Side;
  now @3 :Side;
  tokens @4 :UInt64;  # Of the new request.
  warnings @5 :List(Text);

  struct Side {
    request @0 :Text $json;
    reply @1 :List(Text) $json;
    text @2 :Text;  # The reply's text, and a line for each call of a tool.
    usage @3 :Text $json;
    error @4 :Text $json;  # The provider's, if the call failed.
  }
}
