#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/error.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/repository/graph/checkpoint.h"
#include "engine/repository/history/page.h"
#include "engine/repository/history/revision.h"
#include "messages/read/message.h"

namespace ctxvc {
namespace {

// Short, so that the first screen of a long history comes at once.
constexpr size_t kCommitsPerPageMax = 1000;
// Bounds how long a filter that skips most commits can hold the context's lock.
constexpr size_t kCommitsReadPerPageMax = 10'000;

std::string phrase_for(Values& values, const Change& change) {
  constexpr size_t kKeyBytesMax = 40;
  if (const auto* message = std::get_if<MessageChange>(&change)) {
    if (!message->message) return "remove a message";
    const Value& value = *values.get(message->message->value);
    return value.gone() ? "a forgotten message" : messages::preview_of(json::View(value.bytes));
  }
  if (const auto* fact = std::get_if<FactChange>(&change)) {
    const std::string_view key = utf8_prefix(fact->key, kKeyBytesMax);
    if (!fact->fact) return fmt::format("unset {}", key);
    if (fact->fact->standing == Standing::kLive) return fmt::format("set {}", key);
    return fmt::format("{} {}", key, name_of(fact->fact->standing));
  }
  if (const auto* claim = std::get_if<ClaimChange>(&change)) {
    return fmt::format("{} {}", claim->fact ? "hold" : "settle",
                       utf8_prefix(claim->key, kKeyBytesMax));
  }
  if (const auto* file = std::get_if<AttachmentChange>(&change)) {
    if (!file->attachment) return "remove an attachment";
    const std::string_view name = utf8_prefix(values.text(file->attachment->name), kKeyBytesMax);
    return fmt::format("attach {}", name.empty() ? "a file" : name);
  }
  constexpr std::array<std::string_view, kDocuments.size()> kPhrases = {
      "set the policy", "set what it inherits",     "follow a parent",
      "set the tools",  "set the model's settings", "save a checkpoint"};
  return std::string(kPhrases.at(raw(std::get<DocumentChange>(change).document)));
}

// A checkpoint's commit starts with the nodes that have run, as in "planner: " or, for a node of a
// subgraph, "research/search: ".
std::string nodes_of(json::View record) {
  std::vector<std::string> names;
  for (const json::View node : record["nodes"].elements()) names.push_back(node.text());
  if (record["metadata"]["source"].text() == "input") names = {"input"};
  if (names.empty()) return "";
  std::string subgraphs;
  // A namespace is like "research:TASK|read:TASK".
  for (const absl::string_view each : absl::StrSplit(record["ns"].text(), '|', absl::SkipEmpty()))
    subgraphs += std::string(each.substr(0, each.find(':'))) + '/';
  return fmt::format("{}{}: ", subgraphs, fmt::join(names, ", "));
}

std::string summary_of(Context& context, const Commit& commit) {
  constexpr size_t kPhrasesMax = 3;
  if (commit.seal) return "the history before this has been trimmed";
  Values& values = context.values();
  std::string summary = nodes_of(graph::record_written_by(context, commit));
  // The pins and a checkpoint's record are the last changes. Leave them out unless there is no
  // other.
  size_t count = commit.changes.size();
  for (; count > 1; --count) {
    const auto* last = std::get_if<DocumentChange>(&commit.changes[count - 1]);
    if (last == nullptr ||
        (last->document != Document::kPins && last->document != Document::kGraph))
      break;
  }
  for (size_t i = 0; i < std::min(count, kPhrasesMax); ++i) {
    summary.append(i == 0 ? "" : "; ").append(phrase_for(values, commit.changes[i]));
  }
  if (count > kPhrasesMax) {
    summary += fmt::format("; and {} more", count - kPhrasesMax);
  }
  return summary;
}

bool concerns(const Change& change, std::string_view key) {
  if (const auto* fact = std::get_if<FactChange>(&change)) return fact->key == key;
  const auto* claim = std::get_if<ClaimChange>(&change);
  return claim != nullptr && claim->key == key;
}

bool passes(const LogRequest& filter, Values& values, const Commit& commit) {
  const auto has_key = [&](const Change& change) { return concerns(change, filter.key); };
  return commit.shown_time() >= filter.since.value_or(Time::min()) &&
         commit.shown_time() <= filter.until.value_or(kNever) &&
         (filter.key.empty() || std::ranges::any_of(commit.changes, has_key)) &&
         (filter.author.empty() || values.text(commit.author) == filter.author);
}

// Walks commits and their ancestors, newest first. When it starts from every ref, it adds each head
// only on reaching it, so that neither a page's cost nor its cursor grows with the number of refs.
class Walk {
 public:
  Walk(Context& context, Time now) : context_(context), now_(now) {}

  void start_at(Serial serial) { frontier_.insert(serial); }
  void start_at_every_ref() { pass(next(context_.last_serial())); }

  void resume(std::span<const uint64_t> saved) {
    for (const uint64_t serial : saved.subspan(2)) frontier_.insert(Serial{serial});
    if (Serial{saved[0]} == Serial::kNone) return;
    // A branch that has moved since the last page no longer points at its old head. Find such heads
    // among the parents of the new commits.
    const Serial last = context_.last_serial();
    context_.commits().for_each(next(std::min(Serial{saved[1]}, last)), last,
                                [&](const Commit& it) {
                                  for (const Serial parent : it.parents) {
                                    if (parent < Serial{saved[0]}) frontier_.insert(parent);
                                  }
                                });
    pass(Serial{saved[0]});
  }

  std::vector<uint64_t> appended_to(std::vector<uint64_t> numbers) const {
    numbers.insert(numbers.end(), {raw(passed_), raw(context_.last_serial())});
    for (const Serial serial : frontier_) numbers.push_back(raw(serial));
    return numbers;
  }

  bool done() const { return frontier_.empty(); }

  // Null for a commit that is gone.
  CommitPtr step(CommitLog& commits) {
    const Serial serial = frontier_.extract(frontier_.begin()).value();
    if (passed_ != Serial::kNone) pass(serial);
    CommitPtr commit = commits.find(serial);
    if (commit) frontier_.insert(commit->parents.begin(), commit->parents.end());
    return commit;
  }

 private:
  void pass(Serial serial) {
    passed_ = serial;
    const Serial head = context_.ref_table().head_before(serial, now_);
    if (head != Serial::kNone) frontier_.insert(head);
  }

  Context& context_;
  const Time now_;
  std::set<Serial, std::greater<>> frontier_;
  Serial passed_ = Serial::kNone;  // Heads with lower serials are yet to be visited.
};

}  // namespace

size_t CommitInfo::size_bytes() const {
  return sizeof(CommitInfo) + loaded_bytes + author.size() + message.size() + summary.size() +
         metadata.size();
}

CommitInfo describe(Context& context, CommitLog& commits, const Commit& commit) {
  Values& values = context.values();
  const size_t memory_before = values.memory_bytes();
  CommitInfo info{
      .id = commit.id,
      .depth = commit.depth,
      .turn = commit.turn,
      .time = commit.shown_time(),
      .arrived_at = commit.shown_time() != commit.time ? std::optional(commit.time) : std::nullopt,
      .housekeeping = commit.origin == Origin::kHousekeeping,
      .scheduled = commit.origin != Origin::kCaller,
      .sealed = commit.seal.has_value(),
      .author = std::string(values.text(commit.author)),
      .message = std::string(values.text(commit.message)),
      .summary = summary_of(context, commit),
      .metadata = std::string(values.text(commit.metadata))};
  for (const Serial parent : commit.parents) info.parents.push_back(commits.get(parent)->id);
  info.loaded_bytes = values.memory_bytes() - memory_before;
  return info;
}

Log Database::log(const LogRequest& request) {
  return engine_.run([&] {
    if (request.since && request.until && *request.since > *request.until) {
      refuse("`since` is later than `until`, so no commit can be between them; swap them");
    }
    const Transaction transaction = repository_->open(request.context);
    Context& context = *transaction;

    // A cursor holds how many commits are still wanted, and then the walk.
    const std::vector<uint64_t> cursor =
        request.page.empty() ? std::vector<uint64_t>() : read_page_cursor(context, request.page, 3);
    uint64_t wanted = !cursor.empty() ? cursor[0] : request.limit == 0 ? UINT64_MAX : request.limit;
    Walk walk(context, transaction.now());
    if (!cursor.empty()) {
      walk.resume(std::span(cursor).subspan(1));
    } else if (request.all) {
      walk.start_at_every_ref();
    } else {
      walk.start_at(ctxvc::resolve(context, request.rev, transaction.now()).commit->serial);
    }

    Log log;
    PageBudget budget;
    CommitLog commits = context.commits();
    for (size_t read = 0; !walk.done() && wanted > 0 && !budget.full() &&
                          log.commits.size() < kCommitsPerPageMax && read < kCommitsReadPerPageMax;
         ++read) {
      const CommitPtr commit = walk.step(commits);
      if (!commit) continue;  // Collected since the last page.
      if (!passes(request, context.values(), *commit)) continue;
      CommitInfo& info = log.commits.emplace_back(describe(context, commits, *commit));
      for (const Ref* ref : context.ref_table().at(commit->serial, transaction.now())) {
        (ref->kind == RefKind::kTag ? info.tags : info.branches).push_back(ref->name);
      }
      budget.spend(info.size_bytes());
      --wanted;
    }
    if (!walk.done() && wanted > 0) log.next = page_cursor(context, walk.appended_to({wanted}));
    return log;
  });
}

}  // namespace ctxvc
