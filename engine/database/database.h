#pragma once

#include "base/check.h"
#include "base/paths.h"
#include "engine/context/graph/load.h"
#include "engine/context/graph/save.h"
#include "engine/context/writing/write.h"
#include "engine/database/embeddings/context_step.h"
#include "engine/database/embeddings/settings.h"
#include "engine/modules/feedback.h"
#include "engine/modules/model_settings.h"
#include "engine/modules/module.h"
#include "engine/prompt/search/index_cache.h"
#include "engine/prompt/search/indexer.h"
#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/collection/retain.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/history/attachments.h"
#include "engine/repository/listing/contexts.h"
#include "engine/repository/listing/disk_use.h"
#include "engine/repository/scheduling/backlog.h"
#include "engine/repository/scheduling/sweep.h"
#include "engine/repository/subjects/case_job.h"
#include "engine/repository/subjects/certificate.h"
#include "engine/repository/subjects/labelling.h"
#include "engine/repository/transfer/backup/backup.h"
#include "engine/repository/transfer/bundle/transfers.h"
#include "engine/repository/verification/verify.h"
#include "messages/transcript/reader.h"

// The engine's whole interface: the requests and results, and then `Database`. A request points
// into its caller's strings, and a result owns its own. schemas/ctxvc.capnp says what each field
// means.

namespace ctxvc {

// Reading.

struct ShowRequest {
  std::string_view context;
  std::string_view rev;
  std::string_view since;
  uint64_t epoch = 0;
  std::string_view page;
  bool without_facts = false;
  bool without_messages = false;
  uint64_t last = 0;
};

struct Snapshot {
  CommitId commit;
  std::vector<CommitId> parents;
  uint64_t turn = 0;
  ContextId incarnation;
  uint64_t epoch = 0;

  std::vector<FactView> facts;
  std::vector<std::pair<std::string, Standing>> deprecated;
  std::vector<MessageView> messages;
  uint64_t earlier_messages = 0;

  std::vector<Link> inherits;
  // JSON. In a delta, each is empty unless it has changed.
  std::string tools;
  std::string settings;

  std::optional<CommitId> since;
  bool reset = false;
  std::vector<std::string> removed;
  std::vector<MessageId> removed_messages;

  std::string next;
};

struct CommitInfo {
  CommitId id;
  std::vector<CommitId> parents;
  uint64_t depth = 0;
  uint64_t turn = 0;
  Time time;
  std::optional<Time> arrived_at;  // Set if `time` is an earlier one that an import gave.
  bool housekeeping = false;
  bool scheduled = false;
  bool sealed = false;
  std::string author;
  std::string message;
  std::string summary;
  std::string metadata;
  std::vector<std::string> branches;
  std::vector<std::string> tags;

  size_t loaded_bytes = 0;  // The values that were loaded to make `summary`, for the page's budget.

  size_t size_bytes() const;
};

struct LogRequest {
  std::string_view context;
  std::string_view rev;
  uint64_t limit = 0;
  bool all = false;
  std::string_view page;

  std::string_view key;
  std::string_view author;
  std::optional<Time> since;
  std::optional<Time> until;
};

struct Log {
  std::vector<CommitInfo> commits;
  std::string next;
};

struct DiffRequest {
  std::string_view context;
  std::string_view from;
  std::string_view to;
  std::string_view page;
};

struct Diff {
  CommitId from;
  CommitId to;
  std::vector<FactView> added;
  std::vector<FactView> removed;
  std::vector<std::pair<FactView, FactView>> changed;
  std::vector<MessageView> added_messages;
  std::vector<MessageView> removed_messages;
  // Each is empty unless it has changed, and otherwise has the JSON before and after.
  std::optional<std::pair<std::string, std::string>> tools;
  std::optional<std::pair<std::string, std::string>> settings;
  std::vector<StoredAttachment> added_attachments;
  std::vector<StoredAttachment> removed_attachments;
  bool policy_changed = false;
  bool inherits_changed = false;
  std::string next;
};

struct BlameRequest {
  std::string_view context;
  std::string_view key;
  std::string_view rev;
  std::string_view page;
  bool seen = false;  // Read the key as it was in the prompt that led to `rev`.
};

struct Blame {
  struct Entry {
    FactView fact;
    // The commit that first made this value the fact, in the context that holds it.
    CommitId commit;
    uint64_t turn = 0;
    Time time;
    std::string author;
    std::string message;
    // The commit that offered it, if it first waited as a claim.
    std::optional<CommitId> offered_in;
  };

  std::vector<Entry> facts;
  std::string next;
};

struct SearchRequest {
  std::string_view text;
  std::string_view context;
  std::string_view prefix;
  bool history = false;
  uint32_t limit = 0;

  std::string_view role;
  std::optional<Time> since;
  std::optional<Time> until;
};

struct Hit {
  std::string context;
  std::string inherited_from;  // The context that `commit` belongs to, if it is another.
  CommitId commit;
  uint64_t turn = 0;
  std::string key;
  std::optional<MessageId> message;
  std::string snippet;
  double score = 0;
};

struct Hits {
  std::vector<Hit> hits;
  uint64_t total = 0;
  bool is_estimate = false;
};

struct RecallRequest {
  std::string_view text;
  std::string_view context;
  std::string_view prefix;
  uint32_t limit = 0;
  std::optional<Time> at;

  std::string_view role;
  std::optional<Time> since;
  std::optional<Time> until;
};

struct RecallHit {
  std::string context;
  std::string inherited_from;
  std::string key;  // Empty for a message.
  uint32_t index = 0;
  MessageId message{};
  std::string role;
  std::string name;
  Time time;
  std::string text;
  double score = 0;
};

struct EmbedRequest {
  std::string_view context;
  std::string_view model;
  size_t dimensions = 0;
  std::vector<std::pair<std::string_view, std::vector<double>>> vectors;  // Each after its text.
};

struct FindFactsRequest {
  std::string_view prefix;
  std::string_view text;
  std::string_view where;
  uint32_t offset = 0;
  uint32_t limit = 0;
  std::string_view model;
  std::vector<double> vector;
  std::string_view page;
};

struct FoundFacts {
  struct Entry {
    std::string context;
    FactView fact;
    std::optional<double> score;
  };

  std::vector<Entry> facts;
  std::set<std::string> unembedded;
  std::string next;
};

struct WatchRequest {
  std::string_view context;
  std::string_view branch;
  std::string_view since;
  std::string_view cursor;
};

struct Event {
  // If both are empty, the context or the branch is gone.
  std::optional<CommitInfo> commit;
  std::optional<NoticeView> notice;
};

struct Events {
  std::vector<Event> events;
  std::string cursor;
};

struct Why {
  // A message or a fact of another context.
  struct Source {
    std::string context;
    std::string key;
    uint64_t index = 0;
  };

  CommitId commit;
  std::string trace_id;
  std::vector<std::string> relied_on;
  std::string receipt;  // The receipt that is attached to the commit, or empty.
  std::optional<render::Prompt> prompt;
  std::string note;  // Why `prompt` may differ from the original. Empty if it can't.
  std::vector<Source> recalled;
  // For a call that the proxy recorded: its record, and the body that the provider got.
  std::string call;
  std::string request;
};

struct AffectedRequest {
  std::string_view context;
  std::string_view key;
  std::string_view rev;
  std::string_view prefix;
  std::optional<Time> since;
  std::optional<Time> until;
  std::string_view page;
};

struct Affected {
  struct Reply {
    std::string context;
    CommitId commit;
    uint64_t turn = 0;
    Time time;
    std::string text;
  };

  std::string value;
  std::vector<Reply> replies;
  std::vector<std::string> unchecked;
  std::string next;
};

struct ReplayRequest {
  std::string_view context;
  std::string_view rev;
  std::string_view within;
  std::string_view knowledge;
  std::string_view at;
  std::string_view policy;
  std::string_view model;
  render::Options render;
  bool keeps_format = true;  // The call's own, and not that of `render`.
};

// All but `commit`, `api`, `tokens` and `warnings` are JSON.
struct PlannedReplay {
  CommitId commit;
  std::string call;  // Empty unless the proxy recorded it.
  std::string request_then;
  std::vector<std::string> reply_then;
  render::Format api{};
  std::string request_now;
  size_t tokens = 0;
  std::vector<std::string> warnings;
};

struct Audit {
  std::vector<DecisionView> decisions;
  std::vector<Receipt> erasures;
  std::vector<NoticeView> alerts;
  // For a prefix: the context of each decision, and of each alert.
  std::vector<std::string> decided_in;
  std::vector<std::string> alerted_in;
  std::string next;
};

struct Review {
  struct Claim {
    std::string key;
    std::optional<FactView> standing;
    std::optional<FactView> offered;  // Empty if its source wants the fact gone.
    std::string offered_by;
  };

  CommitId commit;
  std::vector<Claim> claims;
  std::vector<FactView> doubtful;    // Extracted with low confidence.
  std::vector<FactView> unverified;  // To ask the user about.
  std::vector<policy::Finding> holds;
  std::vector<graph::Interrupt> interrupts;
  std::string next;
};

struct CheckpointQuery {
  std::string_view context;
  std::string_view branch;
  std::optional<std::string_view> ns;  // A listing without it has all namespaces.
  std::string_view id;                 // Empty for the latest, or in a listing for all.
  std::string_view before;             // A listing has only smaller ids.
  size_t limit = 0;
  std::string_view page;
};

struct CheckpointList {
  std::vector<graph::Heading> checkpoints;  // The greatest id first.
  std::string next;
};

struct PolicyText {
  CommitId commit;
  std::string yaml;
  std::string fields_schema;
};

struct Validated {
  CommitId commit;
  policy::Report report;
};

// The prompt, or the report of a red state.
using Rendered = std::variant<render::Prompt, Validated>;

// Writing.

// An agent's account of what led its model to a reply. Each member may be empty.
struct Provenance {
  std::string_view receipt;  // JSON.
  std::string_view trace_id;
  std::vector<std::string_view> relied_on;  // Keys.

  bool empty() const { return receipt.empty() && trace_id.empty() && relied_on.empty(); }
};

struct CommitRequest {
  std::string_view context;
  WriteOptions options;
  std::vector<std::string_view> append;
  std::vector<std::pair<MessageId, std::string_view>> replace;
  std::vector<MessageId> remove_messages;
  std::vector<FactInput> set;
  std::vector<std::string_view> remove;
  std::string_view source;  // For removals, and for facts that name none.
  bool strict = false;
  bool next_turn = false;
  Provenance provenance;
  std::string_view tools;  // This and `settings` are JSON, or empty to leave them as they are.
  std::string_view settings;
};

// A commit, and what to read from its branch straight afterwards.
struct TurnRequest {
  CommitRequest commit;
  std::optional<render::Options> render;
  bool read = false;
  std::string_view since;  // If set, the state is returned as a delta from this commit.
  uint64_t epoch = 0;
};

// The result of a turn. The commit stands even if the reads fail.
struct Turn {
  Committed committed;
  std::optional<Rendered> prompt;
  std::optional<Error> prompt_failure;
  std::optional<Snapshot> state;  // Empty if it was not asked for, or could not be read.
};

struct BeginCallRequest {
  std::string_view context;
  std::string_view prefix;
  WriteOptions options;
  std::string_view inherit;
  std::string_view provider;
  render::Format api;
  std::string_view body;
  std::optional<render::Options> render;  // Set for a managed call.
};

struct BegunCall {
  std::string context;
  std::string call;
  std::string body;
  std::string receipt;
  std::vector<std::string> warnings;
};

struct EndCallRequest {
  std::string_view context;
  WriteOptions options;
  std::string_view call;
  std::string_view receipt;
  std::string_view trace_id;
  std::vector<std::string_view> reply;
};

// One part of a file. All but the last have `more`, and are answered with the `upload` for the
// next.
struct AttachRequest {
  std::string_view context;
  WriteOptions options;
  std::string_view bytes;
  std::string_view upload;
  bool more = false;
  std::string_view name;
  std::string_view type;
};

struct Attached {
  std::string upload;
  // These two are set by the last part.
  std::optional<StoredAttachment> attachment;
  Committed committed;
};

struct AttachmentPage {
  StoredAttachment attachment;
  std::string bytes;
  std::string next;
};

struct AttachmentList {
  std::vector<StoredAttachment> attachments;
  std::string next;
};

enum class Strategy { kStop, kOurs, kTheirs, kRules };

struct MergeRequest {
  std::string_view context;
  std::string_view rev;
  WriteOptions options;
  Strategy strategy = Strategy::kStop;
};

struct FactRequest {
  std::string_view context;
  std::string_view key;
  WriteOptions options;
  std::string_view source;
};

struct Restored {
  Committed committed;  // `unchanged` if an erasure was undone, which moves no head.
  std::vector<Receipt> receipts;
};

enum class Resolution { kAccept, kReject, kValue };

struct InheritRequest {
  std::string_view context;
  std::string_view from;
  std::string_view rev;
  bool remove = false;
  WriteOptions options;
  // If any of these three is set, fields that the request leaves out keep the link's current
  // values.
  std::string_view canary;
  double percent = 0;
  bool shadow = false;
};

struct RefRequest {
  RefKind kind;
  std::string_view context;
  std::string_view name;
  std::string_view rev;
  Duration ttl{};
  bool remove = false;
  std::string_view page;
  bool sandboxed = false;  // Refuse if another context inherits from a branch of that name.
};

struct RefInfo {
  std::string name;
  CommitId commit;
  uint64_t turn;
  Time expires_at;
};

struct RefList {
  std::vector<RefInfo> refs;
  std::string next;
};

struct NoteRequest {
  std::string_view context;
  std::string_view rev;
  std::string_view note;
  std::string_view author;
  std::string_view request_id;
  std::string_view page;
};

struct NoteView {
  ValuePtr content;
  std::string author;
  Time time;
};

struct NoteList {
  CommitId commit;
  std::vector<NoteView> notes;
  std::string next;
};

struct ImportRequest {
  std::string_view context;
  uint64_t position = 0;
  std::vector<std::string_view> messages;
  std::string_view author;
  std::vector<std::optional<Time>> times;  // Beside `messages`, or empty.
  std::vector<transcript::Event> events;   // In order.
  Subjects subjects;
};

struct Imported {
  uint64_t added = 0;
  uint64_t replaced = 0;
  uint64_t present = 0;
  std::vector<std::string> branches;  // Those that were made for abandoned messages.
};

struct FeedbackRequest {
  std::string_view context;
  FeedbackKind kind = FeedbackKind::kFailure;
  std::string_view rev;
  std::string_view text;
  std::string_view key;
  std::string_view author;
  std::string_view request_id;
};

// Subjects.

// One page of all that some contexts hold.
struct Export {
  struct Source {
    std::string name;
    uint64_t withheld = 0;  // How many of its records may be someone else's, and are left out.
  };
  struct Record {
    std::string context;
    std::string_view kind;
    Time time;
    std::string key;
    std::string value;  // JSON.
    std::string source;
    std::string author;
    std::optional<bool> is_current;  // For a message or a fact: whether `main` has it now.
  };
  struct FilePart {
    std::string context;
    StoredAttachment attachment;
    uint64_t offset = 0;
    std::string bytes;
  };

  std::vector<Source> contexts;
  std::vector<Record> records;
  std::vector<FilePart> files;
  std::string next;
};

struct Certified {
  std::string certificate;
  CaseFindings findings;
};

struct Dropped {
  std::vector<std::string> contexts;
  uint64_t backups_behind = 0;
};

// The store as a whole.

struct StoreStatus {
  bool takes_writes = true;
  std::vector<std::string> problems;  // Each is a sentence that holds no user's text.
  uint64_t disk_bytes = 0;
  Repository::CacheUse cache{};
  Backlog backlog;
  size_t contexts_to_embed = 0;
};

struct StateSize {
  size_t facts = 0;  // Including its ancestors' facts.
  size_t messages = 0;
  bool recalls_quickly = true;  // Whether the indexes that a render may need are at hand.
};

class Scheduler;
namespace embeddings {
class Embedder;
}

// The contexts of one store, and everything that can be done with them. Thread-safe.
//
// Each method blocks, and uses optimistic retry: it runs again by itself if it loses a race. It
// returns only once all that it wrote or read is durable, unless a `DeferredSync` is in scope. Each
// throws `Error`, with kNotFound if the context, revision or key doesn't exist. A write that
// conflicts with another returns a `Conflict`.
class Database {
 public:
  struct Options {
    size_t cache_bytes = size_t{192} << 20;  // Search indexes may take up to three quarters.
    size_t memory_budget_bytes = MemoryBudget::kDefaultBytes;
    // The file is not read until tokens are first counted.
    std::string vocabulary_path = default_vocabulary_path();
    std::vector<RetentionRule> retention;
    std::optional<jobs::ModelSettings> model;
    std::optional<embeddings::Settings> embeddings;
    TypeMap module_settings;
    std::function<void(std::string_view)> wake;  // As in `Repository::Options`.
    LogLine inform = [](const std::string&) {};
    LogLine warn = [](const std::string&) {};
  };

  // The store, clock and random source must outlive the database. A store of an earlier format is
  // upgraded.
  Database(storage::Store& store, const Clock& clock, Random& random, Options options);
  ~Database();

  // Starts the threads that expire, erase, purge, apply retention and run the modules' jobs. They
  // stop when the database is destroyed.
  void start_background_work();

  // Commits and then reads, under one hold of the context's lock, so that no other write comes
  // between. The lock is let go while a question is embedded, and the prompt is still that
  // commit's.
  Outcome<Turn> turn(const TurnRequest& request);
  Outcome<Committed> commit(const CommitRequest& request);
  // Throws kInvalid if the budget is too small for the parts of the prompt that can't be left out.
  Rendered render(std::string_view context, std::string_view rev, const render::Options& options);
  Snapshot show(const ShowRequest& request);
  // Throws kNotFound, with the reason, unless the fact is live.
  FactView get(std::string_view context, std::string_view key, std::string_view rev);

  // Calls to a model. engine/context/calls/recording.h has the contracts of the first two.
  Outcome<BegunCall> begin_call(const BeginCallRequest& request);
  Outcome<Committed> end_call(const EndCallRequest& request);
  // Reads the receipts of all contexts under the prefix.
  Affected affected(const AffectedRequest& request);
  // Makes the request with which a reply's call can be made again. It stores nothing.
  PlannedReplay plan_replay(const ReplayRequest& request);

  // Attachments. Those that come as base64 in a message need none of these calls.
  Outcome<Attached> attach(const AttachRequest& request);
  AttachmentList list_attachments(std::string_view context, std::string_view rev,
                                  std::string_view page);
  // Finds it on any branch.
  AttachmentPage read_attachment(std::string_view context, std::string_view id,
                                 std::string_view page);

  // Looking at history.
  Log log(const LogRequest& request);
  Diff diff(const DiffRequest& request);
  // With a key, throws kNotFound unless its fact is live.
  Blame blame(const BlameRequest& request);
  // Reads views of the contexts, and takes a lock only to raise an alert or to follow a link.
  Hits search(const SearchRequest& request);
  // The passages that best answer a question, the best first, masked as for a model.
  std::vector<RecallHit> recall(const RecallRequest& request);
  // Why questions go by words alone, although there is an embedding endpoint.
  std::optional<std::string> embedding_problem() const;
  // The live facts under a prefix that pass a filter: those that answer a question, and then the
  // rest, newest first.
  FoundFacts find_facts(const FindFactsRequest& request);
  // Takes embeddings from a caller's own model, and returns the next texts that lack them.
  embeddings::Wanted embed(const EmbedRequest& request);
  // Rebuilds the prompt that the model was given before it wrote a commit.
  // Nothing is recalled from outside the prefix `within`.
  Why why(std::string_view context, std::string_view rev, std::string_view within = {});
  // Returns the events after the cursor, without waiting. `Options::wake` signals when to call
  // again.
  Events events_since(const WatchRequest& request);

  // Adding to history.
  //
  // Lists, creates or removes branches or tags. The two kinds share one namespace.
  Outcome<RefList> refs(const RefRequest& request);
  Outcome<Committed> merge(const MergeRequest& request);
  Outcome<Committed> revert(const MergeRequest& request);
  Outcome<Committed> rollback(const MergeRequest& request);
  Outcome<Committed> inherit(const InheritRequest& request);
  // All of the messages are written, or none.
  Imported import_messages(const ImportRequest& request);
  // Adds a note and returns it, or lists the commit's notes.
  NoteList notes(const NoteRequest& request);
  // Adds a note of the form in engine/modules/feedback.h to a reply's commit.
  NoteList feedback(const FeedbackRequest& request);

  // Rules, and a person's decisions.
  //
  // `name` is what an error calls the text. Empty text removes the policy. It may not recall from
  // outside the prefix `within`.
  Outcome<Committed> set_policy(std::string_view context, std::string_view yaml,
                                std::string_view name, const WriteOptions& options,
                                std::string_view within = {});
  PolicyText show_policy(std::string_view context, std::string_view rev);
  Validated validate(std::string_view context, std::string_view rev);
  // Lists what waits for a person: claims, doubtful and unverified facts, and open holds.
  Review review(std::string_view context, std::string_view rev, std::string_view page);
  // Settles the claim on the key or, if there is none, confirms or rejects its doubtful fact.
  // `value` is used only with `Resolution::kValue`.
  Outcome<Committed> resolve(const FactRequest& request, Resolution resolution,
                             std::string_view value);
  // Lists the journal, oldest first and across all branches. A `key` limits it to that key's
  // entries.
  Audit audit(std::string_view context, std::string_view key, std::string_view page);
  // Likewise for each context under a prefix, in the order of their names.
  Audit audit_under(std::string_view prefix, std::string_view key, std::string_view page);

  // Removing. Each erasure and drop is also recorded in the ledgers of the store's backups.
  Outcome<Committed> deprecate(const FactRequest& request);
  Forgotten forget(const ForgetRequest& request);
  // Undoes a `forget` of the key, or the one with this receipt, in the context or under the prefix.
  // Otherwise makes a deprecated, expired or faded fact live again, as if written now.
  Outcome<Restored> restore(const FactRequest& request, Serial receipt,
                            std::string_view prefix = {});
  // The context is dropped `ttl` after the last write to it, this one included. Zero means never.
  ContextInfo expire(std::string_view context, Duration ttl);
  // Returns once the context's bytes have been purged. The result is the number of backup folders
  // whose ledgers don't yet record the drop.
  uint64_t drop(std::string_view context);
  Dropped drop_under(std::string_view prefix, bool dry_run);
  // Applies `rule` now or, if it is empty, the rules in `Options::retention`.
  Retained retain(const std::optional<RetentionRule>& rule, bool dry_run);
  Collected collect_garbage();

  // Subjects. The headers in engine/repository/subjects/ have their contracts.
  LabelCounts label(const LabelRequest& request);
  // All in one page. It is empty for an unknown subject.
  ContextList list_contexts_of(const SubjectQuery& subject);
  // Every version on every branch. With no id, of all contexts in the query's scope.
  Export export_all(const SubjectQuery& subject, bool has_subject, std::string_view page);
  Certified open_case(const CaseRequest& request);
  // Finds the case by `id` or, if that is empty, by its subject.
  Certified restore_case(std::string_view id, const SubjectQuery& subject);
  // With an `id`, only that one.
  CertificateList certificates(std::string_view id, std::string_view tenant, bool only_pending,
                               std::string_view page);
  std::string certificate_key() const { return ctxvc::certificate_key(*repository_); }
  std::string verify_certificate(std::string_view text) const {
    return ctxvc::verify_certificate(*repository_, text);
  }

  // LangGraph's threads. The reads return nothing, rather than throw, if there is no such context.
  std::optional<graph::Loaded> get_checkpoint(const CheckpointQuery& query,
                                              const graph::Holding& holding);
  CheckpointList list_checkpoints(const CheckpointQuery& query);
  Outcome<graph::Saved> put_checkpoint(const graph::Put& request);
  Outcome<bool> put_writes(const graph::Place& place, const WriteOptions& options,
                           std::span<const graph::TaskWrites> writes,
                           std::span<const std::string_view> cursors);
  // Each of these returns how many checkpoints it has copied or removed.
  size_t copy_thread(std::string_view context, std::string_view to);
  size_t delete_runs(std::string_view context, std::span<const std::string_view> runs);
  size_t prune_thread(std::string_view context);

  // The store as a whole.
  ContextList list_contexts(std::string_view prefix, std::string_view page,
                            std::string_view containing = {});
  DiskUse disk_use(std::string_view prefix, std::string_view page,
                   std::string_view containing = {});
  size_t count_contexts();
  // Verifies one context, or all of them if the name is empty.
  Verified verify(std::string_view context);
  // This doesn't wait for a sync, so that it can report on a disk that is stuck.
  StoreStatus status();

  // Backups and bundles. The headers in engine/repository/transfer/ have their contracts.
  backup::Taken back_up(const backup::Request& request);
  void release_backups(const std::string& folder);
  std::vector<backup_folders::Folder> backup_folders();
  std::string inventory(std::string_view context);
  bundle::Transfers::Page send_bundle(std::string_view context, std::string_view inventory,
                                      bool erasures_only, std::string_view page,
                                      const CallerId& caller = {});
  std::string hold_bundle_part(const bundle::UnbundleRequest& part, std::string_view upload);
  Outcome<bundle::Unbundled> unbundle(bundle::UnbundleRequest last_part,
                                      std::string_view upload = {});

  // Access tokens.
  //
  // Fills in the grant's id, and its name if it has none. Returns the token.
  std::string create_token(Grant& grant);
  // Empty if the token is unknown, revoked or expired.
  std::optional<Grant> find_token(std::string_view token);
  std::vector<Grant> list_tokens();
  Grant revoke_token(std::string_view id);

  // Returns a module, for calling its own operations. The module must be in the build.
  template <typename T>
  T& module() {
    const auto found =
        std::ranges::find_if(modules_, [](auto& it) { return typeid(*it.get()) == typeid(T); });
    CHECK(found != modules_.end());
    return static_cast<T&>(**found);
  }

  // For a server, which must decide where a call runs and when it may be answered.
  void sync() { repository_->sync(); }
  bool is_synced() const { return repository_->is_synced(); }
  bool is_synced(const ReadSet& seen) const { return repository_->is_synced(seen); }
  // Whether other daemons write to the store too. Any call may then wait for a network.
  bool is_shared() const { return repository_->is_shared(); }
  // On a shared store this also pings the server, and throws kUnavailable if it doesn't answer.
  bool takes_writes() const;
  // Whether a turn on this branch can start without waiting for a lock or a network, and finds its
  // state and its ancestors' in memory.
  bool is_at_hand(std::string_view context, std::string_view branch, std::string_view since);
  bool has_loaded_vocabulary() const { return renderer_.tokenizer.is_loaded(); }
  // The size of the state that a whole read or a render of the branch would process. Empty if the
  // context is locked.
  std::optional<StateSize> size_if_free(std::string_view context, std::string_view branch);
  static uint32_t format_version() { return Repository::format_version(); }
  const Clock& clock() const { return repository_->clock(); }
  Random& random() const { return repository_->random(); }

  // Internals, for start-up checks, tests and benchmarks.
  MemoryBudget& memory_budget() const { return repository_->memory_budget(); }
  Engine& engine() { return engine_; }
  const render::Renderer& renderer() const { return renderer_; }
  search::IndexCache& indexes() { return indexes_; }
  search::Indexer& indexer() { return indexer_; }
  embeddings::Embedder* embedder() { return embedder_.get(); }  // Null if there is no endpoint.
  // One step of the background work that is due.
  SweepReport sweep();

 private:
  // A render that has stopped, because its question must be embedded outside the context's lock.
  struct PausedRender {
    CommitId commit;
    std::string question;  // Masked.
  };

  // Reads `rev` as `render` does. If it is a branch that has moved on from `commit`, that is
  // rendered instead.
  Rendered render_commit(std::string_view context, std::string_view rev,
                         const std::optional<CommitId>& commit, const render::Options& options);
  // In these two, `branch` is empty unless the reading is of a branch's head.
  std::variant<Rendered, PausedRender> begin_render(const Reading& reading,
                                                    std::optional<std::string_view> branch,
                                                    const render::Options& options);
  Rendered render_locked(const Reading& reading, std::optional<std::string_view> branch,
                         const render::Options& options, const render::Embed& pause = {});
  // Call it with no lock. It renders the same commit, even if `rev` has moved since.
  Rendered resume_render(const PausedRender& paused, std::string_view context, std::string_view rev,
                         render::Options options);
  bool embeds_queries() const;
  // Call it with no lock. The text is masked first, by the rules of `context` if that is given.
  std::optional<search::Meaning> meaning_of(std::string_view text, std::string_view context);

  const Options options_;
  search::IndexCache indexes_;
  const std::unique_ptr<Repository> repository_;
  search::Indexer indexer_;
  Engine engine_;
  render::Renderer renderer_;
  const std::unique_ptr<http_client::Client> http_;
  const std::shared_ptr<jobs::Model> model_;
  const std::unique_ptr<embeddings::Embedder> embedder_;
  std::vector<std::unique_ptr<Module>> modules_;
  bundle::Transfers transfers_;
  std::unique_ptr<Scheduler> scheduler_;  // Null until the background work starts.
};

}  // namespace ctxvc
