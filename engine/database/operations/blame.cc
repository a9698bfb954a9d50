#include <map>
#include <set>

#include "base/error.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/repository/history/page.h"

namespace ctxvc {
namespace {

// One commit may have written every fact on a page, so its message is truncated.
constexpr size_t kMessageBytesMax = 256;
// Each fact may add an author and a message, which the page's budget doesn't count.
constexpr size_t kFactsPerPageMax = 4096;

// The entries whose facts one context holds, the newest value first.
using Wanted = std::map<ValueId, Blame::Entry*, std::greater<>>;

// Attributes to `commit` each wanted value that it sets as a fact, and that `is_its` accepts.
template <typename IsIts>
void credit(Values& values, const Commit& commit, const Wanted& wanted, IsIts is_its) {
  for (const Change& change : commit.changes) {
    const auto* set = std::get_if<FactChange>(&change);
    const auto found = set != nullptr && set->fact ? wanted.find(set->fact->value) : wanted.end();
    if (found == wanted.end() || !is_its(found->first)) continue;
    Blame::Entry& entry = *found->second;
    entry.commit = commit.id;
    if (commit.seal && writer_of(found->first) != commit.serial) {
      entry.turn = set->fact->turn;
      entry.time = set->fact->observed_at;
      entry.message = "written in history that has been trimmed before this commit";
      continue;
    }
    entry.turn = commit.turn;
    entry.time = commit.shown_time();
    // Leave out an ancestor's authors and messages. A child inherits facts, but its caller may have
    // no right to read the ancestor's log.
    if (!entry.fact.inherited_from.empty()) continue;
    entry.author = values.text(commit.author);
    entry.message = utf8_prefix(values.text(commit.message), kMessageBytesMax);
  }
}

void trace(Context& context, Serial head, Wanted wanted) {
  // A value's address names the commit that wrote it, even if a merge or revert has copied it
  // since.
  CommitLog commits = context.commits();
  CommitPtr writer;
  for (const auto& [value, entry] : wanted) {
    if (!writer || writer->serial != writer_of(value)) {
      writer = commits.find(writer_of(value));
      if (!writer) continue;
      credit(context.values(), *writer, wanted,
             [&](ValueId id) { return writer_of(id) == writer->serial; });
    }
    if (entry->commit == CommitId()) entry->offered_in = writer->id;
  }
  std::erase_if(wanted, [](const auto& each) { return each.second->commit != CommitId(); });
  if (wanted.empty()) return;

  // The remaining values were only claims in the commit that wrote them, or that commit has been
  // collected. Walk history newest first, so that the oldest commit that sets one gets the credit.
  const Serial oldest = writer_of(wanted.rbegin()->first);
  for (std::set<Serial, std::greater<>> frontier = {head};
       !frontier.empty() && *frontier.begin() > oldest;) {
    const CommitPtr commit = commits.get(frontier.extract(frontier.begin()).value());
    frontier.insert(commit->parents.begin(), commit->parents.end());
    credit(context.values(), *commit, wanted, [](ValueId) { return true; });
  }
}

void trace_all(const Reading& reading, std::vector<Blame::Entry>& entries) {
  std::map<std::string, Wanted> by_holder;
  for (Blame::Entry& entry : entries) {
    by_holder[entry.fact.inherited_from].emplace(entry.fact.fact->value, &entry);
  }
  trace(reading.context(), reading.commit().serial, by_holder[""]);
  for (const Ancestor& ancestor : reading.ancestors()) {
    ancestor.borrow([&](Context& holder) {
      trace(holder, ancestor.version->commit->serial, by_holder[ancestor.name]);
    });
  }
  // Remove the entries of an ancestor that was dropped meanwhile.
  std::erase_if(entries, [](const Blame::Entry& entry) { return entry.commit == CommitId(); });
}

}  // namespace

Blame Database::blame(const BlameRequest& request) {
  return engine_.run([&] {
    Transaction transaction = repository_->open(request.context);
    Context& context = *transaction;
    // A cursor holds the reading's position and epoch, and how many keys are done.
    std::vector<uint64_t> cursor;
    if (!request.page.empty()) cursor = read_page_cursor(context, request.page, 4);
    if (request.seen && request.key.empty()) refuse("name the key whose fact the model saw");
    const Reading reading = request.seen
                                ? reading_behind(engine_, transaction, request.rev)
                                : reading_for_page(engine_, transaction, request.rev, cursor);

    Blame blame;
    if (!request.key.empty()) {
      blame.facts.push_back({require_live(transaction, reading, std::string(request.key))});
    } else {
      uint64_t index = cursor.empty() ? 0 : cursor[3];
      PageBudget budget;
      reading.for_each_key(index, [&](const std::string& key) {
        if (budget.full() || blame.facts.size() == kFactsPerPageMax) {
          cursor = reading.position();
          cursor.insert(cursor.end(), {reading.epoch(), index});
          blame.next = page_cursor(context, cursor);
          return false;
        }
        if (std::optional<FactView> fact = reading.live_fact(key)) {
          budget.spend(fact->size_bytes());
          blame.facts.push_back({std::move(*fact)});
        }
        ++index;
        return true;
      });
    }
    trace_all(reading, blame.facts);
    return blame;
  });
}

}  // namespace ctxvc
