#include "engine/operations/log.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "engine/history/revision.h"
#include "engine/operations/page.h"

namespace ctxvc {
namespace {

// Short, so that the first screen of a long history comes at once.
constexpr size_t kCommitsPerPageMax = 1000;
// So that a filter which passes over much doesn't keep the context's lock for long.
constexpr size_t kCommitsReadPerPageMax = 10'000;

std::string phrase_for(Values& values, const Change& change) {
  constexpr size_t kKeyBytesMax = 40;
  if (const auto* message = std::get_if<MessageChange>(&change)) {
    if (!message->message) return "remove a message";
    const Value& value = *values.get(message->message->value);
    return value.gone() ? "a forgotten message" : preview_of(json::View(value.bytes));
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
  constexpr std::array kDocuments = {"set the policy", "set what it inherits", "follow a parent"};
  return kDocuments.at(raw(std::get<DocumentChange>(change).document));
}

std::string summary_of(Values& values, const Commit& commit) {
  constexpr size_t kPhrasesMax = 3;
  if (commit.seal) return "the history before this has been trimmed";
  std::string summary;
  // Following what is inherited comes last, and goes without saying.
  size_t count = commit.changes.size();
  if (count > 1 && std::holds_alternative<DocumentChange>(commit.changes.back()) &&
      !is_substantive(commit.changes.back()))
    --count;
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
  return commit.time >= filter.since.value_or(Time::min()) &&
         commit.time <= filter.until.value_or(kNever) &&
         (filter.key.empty() || std::ranges::any_of(commit.changes, has_key)) &&
         (filter.author.empty() || values.text(commit.author) == filter.author);
}

}  // namespace

size_t CommitInfo::size_bytes() const {
  return sizeof(CommitInfo) + loaded_bytes + author.size() + message.size() + summary.size() +
         metadata.size();
}

CommitInfo describe(Context& context, CommitLog& commits, const Commit& commit) {
  Values& values = context.values();
  const size_t memory_before = values.memory_bytes();
  CommitInfo info{.id = commit.id,
                  .depth = commit.depth,
                  .turn = commit.turn,
                  .time = commit.time,
                  .housekeeping = commit.origin == Origin::kHousekeeping,
                  .scheduled = commit.origin != Origin::kCaller,
                  .sealed = commit.seal.has_value(),
                  .author = std::string(values.text(commit.author)),
                  .message = std::string(values.text(commit.message)),
                  .summary = summary_of(values, commit),
                  .metadata = std::string(values.text(commit.metadata))};
  for (const Serial parent : commit.parents) info.parents.push_back(commits.get(parent)->id);
  info.loaded_bytes = values.memory_bytes() - memory_before;
  return info;
}

Log log(Engine& engine, const LogRequest& request) {
  if (request.since && request.until && *request.since > *request.until) {
    refuse("`since` is later than `until`, so no commit can be between them; swap them");
  }
  const Handle handle = engine.open(request.context);
  Context& context = *handle;
  std::multimap<Serial, const Ref*> refs;
  for (const auto& [name, ref] : context.refs()) {
    if (handle.now() < ref.lease.expires_at()) refs.emplace(ref.head, &ref);
  }

  // A cursor holds how many commits are still wanted, and then the frontier.
  uint64_t wanted = request.limit == 0 ? UINT64_MAX : request.limit;
  std::set<Serial, std::greater<>> frontier;
  if (!request.page.empty()) {
    const std::vector<uint64_t> cursor = read_page_cursor(context, request.page, 2);
    wanted = cursor[0];
    for (size_t i = 1; i < cursor.size(); ++i) frontier.insert(Serial{cursor[i]});
  } else if (request.all) {
    for (const auto& [head, ref] : refs) frontier.insert(head);
  } else {
    frontier.insert(resolve(context, request.rev, handle.now()).commit->serial);
  }

  Log log;
  PageBudget budget;
  CommitLog commits = context.commits();
  for (size_t read = 0; !frontier.empty() && wanted > 0 && !budget.full() &&
                        log.commits.size() < kCommitsPerPageMax && read < kCommitsReadPerPageMax;
       ++read) {
    const CommitPtr commit = commits.find(frontier.extract(frontier.begin()).value());
    if (!commit) continue;  // Collected since the last page.
    frontier.insert(commit->parents.begin(), commit->parents.end());
    if (!passes(request, context.values(), *commit)) continue;
    CommitInfo& info = log.commits.emplace_back(describe(context, commits, *commit));
    for (auto [ref, end] = refs.equal_range(commit->serial); ref != end; ++ref) {
      (ref->second->kind == RefKind::kTag ? info.tags : info.branches).push_back(ref->second->name);
    }
    budget.spend(info.size_bytes());
    --wanted;
  }
  if (!frontier.empty() && wanted > 0) {
    std::vector<uint64_t> cursor = {wanted};
    for (const Serial serial : frontier) cursor.push_back(raw(serial));
    log.next = page_cursor(context, std::move(cursor));
  }
  return log;
}

}  // namespace ctxvc
