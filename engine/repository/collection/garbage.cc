#include "engine/repository/collection/garbage.h"

#include <algorithm>
#include <set>

#include "engine/repository/catalog/erasure_index.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/format/row_kinds.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/history/notes.h"

namespace ctxvc {
namespace {

using keys::Row;

// Other contexts' writes wait behind a batch, and this many rows take about a millisecond.
constexpr size_t kWritesPerBatchMax = 2048;

storage::Batch& batch_with_room(Transaction& transaction) {
  if (transaction->batch().writes.size() >= kWritesPerBatchMax) transaction.save();
  transaction->use_disk_reserve();
  return transaction->batch();
}

void erase_commit(Transaction& transaction, const Commit& commit) {
  const ContextId& id = transaction->id();
  storage::Batch& batch = batch_with_room(transaction);
  for (const Row row : keys::all_rows()) {
    const keys::RowKind::Place place = keys::kind_of(row)->place;
    if (place == keys::RowKind::Place::kIdIndex) batch.erase(CommitLog::index_key(id, commit));
    if (place == keys::RowKind::Place::kOfCommit) batch.erase(keys::of(id, row, commit.serial));
    if (place != keys::RowKind::Place::kUnderCommit) continue;
    transaction->rows().for_each(
        keys::under(keys::of(id, row, commit.serial)),
        [&](std::string_view key, std::string_view) { batch.erase(std::string(key)); });
  }
}

// Clears the import log's references to the values that are being removed. Each position stays
// recorded, so that importing the transcript again doesn't bring its message back.
void unlink_imports(Transaction& transaction, const std::vector<ValueId>& leaving) {
  std::vector<std::pair<std::string, uint64_t>> unlinked;
  transaction->rows().for_each(keys::under(keys::of(transaction->id(), Row::kImported)),
                               [&](std::string_view key, std::string_view row) {
                                 Decoder in(row);
                                 const uint64_t message = in.fixed();
                                 if (std::ranges::binary_search(leaving, ValueId{in.number()})) {
                                   unlinked.emplace_back(key, message);
                                 }
                               });
  for (auto& [key, message] : unlinked) {
    batch_with_room(transaction).put(std::move(key), Encoder().fixed(message).number(0).take());
  }
}

}  // namespace

void Garbage::survey(const Context& context, Time now, const std::set<Serial>& inherited) {
  const Serial last = context.last_serial();
  std::vector<Serial> heads(inherited.begin(), inherited.end());
  for (const auto& [name, ref] : context.refs()) {
    if (now < ref.lease.expires_at()) heads.push_back(ref.head);
  }
  context.commits().for_each(next(surveyed_), last, [&](const Commit& commit) {
    const bool is_spared = commit.time >= spared_from_ || surveyed_ != Serial::kNone;
    (is_spared ? heads : commits_).push_back(commit.serial);
  });
  context.rows().for_each({keys::of(context.id(), Row::kValue, value_id(next(surveyed_), 0)),
                           keys::of(context.id(), Row::kValue, value_id(next(last), 0))},
                          [&](std::string_view key, std::string_view) {
                            values_.push_back(ValueId{keys::last_number(key)});
                          });
  surveyed_ = last;

  mark_commits(context, std::move(heads));
  mark_other_uses(context);
  std::ranges::sort(used_);
  used_.erase(std::unique(used_.begin(), used_.end()), used_.end());
  std::erase_if(commits_, [&](Serial serial) { return is_reached(serial); });
  std::erase_if(values_, [&](ValueId id) { return std::ranges::binary_search(used_, id); });
}

void Garbage::mark_commits(const Context& context, std::vector<Serial> heads) {
  CommitLog log = context.commits();
  for (std::set<Serial, std::greater<>> frontier(heads.begin(), heads.end()); !frontier.empty();) {
    const Serial serial = frontier.extract(frontier.begin()).value();
    if (is_reached(serial)) continue;
    if (raw(serial) >= reached_.size()) reached_.resize(raw(serial) + 1);
    reached_[raw(serial)] = true;
    const CommitPtr commit = log.get(serial);
    frontier.insert(commit->parents.begin(), commit->parents.end());
    for_each_value(*commit, [&](ValueId id) { used_.push_back(id); });
  }
}

void Garbage::mark_other_uses(const Context& context) {
  const auto use = [&](const std::vector<ValueId>& ids) {
    used_.insert(used_.end(), ids.begin(), ids.end());
  };
  use(context.header().shared_values);
  // The journal's values are kept even after the branches that its entries describe are gone.
  read_journal(context, Serial::kNone, context.last_serial(), [&](const JournalEntry& entry) {
    use({entry.author, entry.metadata});
    for (const Decision& each : entry.decisions) {
      use({each.standing.value, each.standing.source, each.offered.value, each.offered.source});
    }
    return true;
  });
  // An erased value's row is kept, because it holds the digest by which other copies of the context
  // identify the value.
  for (const Erasure& erasure : context.erasures()) {
    use({erasure.author, erasure.reason});
    if (erasure.status == Erasure::Status::kRestored) continue;
    use(erasure.whole);
    use(erasure.partial);
  }
  read_all_notes(context, [&](Serial commit, Serial, const Note& note) {
    if (is_reached(commit)) use({note.author, note.content, note.structure});
    return true;
  });
}

uint64_t Garbage::remove(Transaction& transaction) {
  for (const auto& [name, ref] : Context::Refs(transaction->refs())) {
    if (ref.lease.expires_at() <= transaction.now()) transaction->erase_ref(ref);
  }
  transaction->versions().keep_only(transaction->branch(kMainBranch, transaction.now()).head);
  CommitLog log = transaction->commits();
  Time newest;
  for (auto serial = commits_.rbegin(); serial != commits_.rend(); ++serial) {
    newest = std::max(newest, log.get(*serial)->time);
  }
  if (!commits_.empty()) erasure_index::add_removal(*transaction, newest);
  // Remove commits before their parents, and values last, so that no batch leaves a dangling
  // reference.
  for (auto serial = commits_.rbegin(); serial != commits_.rend(); ++serial) {
    erase_commit(transaction, *log.get(*serial));
  }
  unlink_imports(transaction, values_);
  for (const ValueId id : values_) {
    batch_with_room(transaction).erase(keys::of(transaction->id(), Row::kValue, id));
    transaction->values().remove(id);
  }
  transaction.save();
  return commits_.size();
}

}  // namespace ctxvc
