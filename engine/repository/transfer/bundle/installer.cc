#include "engine/repository/transfer/bundle/installer.h"

#include "base/limits.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/graph/checkpoint.h"
#include "engine/repository/history/checkpoint.h"
#include "engine/repository/history/journal_row.h"

namespace ctxvc::bundle {
namespace {

using keys::Row;
using MapValue = std::function<ValueId(ValueId)>;

// A prompt's receipt refers to serials, so the sender's are kept where they are free. But walking a
// context also takes time for unused serials, so those above this limit are renumbered without
// gaps.
constexpr Serial kKeptSerialMax{uint64_t{1} << 26};

constexpr size_t kBatchBytes = limits::kMiB;
constexpr size_t kBatchWrites = 2048;

class Readdresser {
 public:
  explicit Readdresser(MapValue map) : map_(std::move(map)) {}

  void operator()(Commit& commit) const {
    for (ValueId* id : {&commit.author, &commit.message, &commit.metadata}) *id = map_(*id);
    for (Change& change : commit.changes) std::visit(*this, change);
  }
  void operator()(FactChange& change) const { readdress(change.fact); }
  void operator()(ClaimChange& change) const { readdress(change.fact); }
  void operator()(MessageChange& change) const {
    if (change.message) change.message->value = map_(change.message->value);
  }
  void operator()(DocumentChange& change) const { change.value = map_(change.value); }

  void operator()(AttachmentChange& change) const {
    if (!change.attachment) return;
    auto values = std::make_shared<AttachmentValues>(*change.attachment);
    for (ValueId* id : {&values->description, &values->name}) *id = map_(*id);
    for (ValueId& chunk : values->chunks) chunk = map_(chunk);
    change.attachment = std::move(values);
  }

 private:
  void readdress(FactPtr& stored) const {
    if (!stored) return;
    auto fact = std::make_shared<Fact>(*stored);
    for (ValueId* id : {&fact->value, &fact->source, &fact->span, &fact->when}) *id = map_(*id);
    for (Input& input : fact->derived_from) input.value = map_(input.value);
    stored = std::move(fact);
  }

  MapValue map_;
};

}  // namespace

Installer::Installer(const Bundle& bundle, const Plan& plan, Transaction& transaction)
    : bundle_(bundle),
      plan_(plan),
      transaction_(transaction),
      context_(*transaction),
      is_new_(transaction->is_new()) {}

void Installer::run() {
  for (Erasure& erasure : context_.erasures()) {
    erasures_.emplace(erasure.id, std::move(erasure));
  }
  number();
  index_erasures();
  auto value = values_.begin();
  for (const auto& [serial, local] : serials_) {
    context_.edit_header().last_serial = local;
    for (; value != values_.end() && writer_of(*value) == serial; ++value) {
      put_value(*value);
      save_if_large();
    }
    if (plan_.commits.contains(serial)) put_commit(serial);
    if (plan_.journal.contains(serial)) put_entry(serial);
    if (plan_.notes.contains(serial)) put_note(serial);
    save_if_large();
  }
  for (const auto& [serial, forget] : bundle_.erasures) {
    Erasure& erasure = erasures_.at(forget.entry.id);
    if (!is_new_ && !lacks_words(forget)) continue;
    erasure.author = local_value(forget.author);
    erasure.reason = local_value(forget.reason);
    changed_erasures_.insert(erasure.id);
  }
  put_erasures();
}

// Whether the erasure's author and reason have yet to be stored here. Replaying its ledger entry
// adds neither.
bool Installer::lacks_words(const Bundle::Forget& forget) const {
  const auto here = erasures_.find(forget.entry.id);
  return here == erasures_.end() ||
         (here->second.author == ValueId::kNone && here->second.reason == ValueId::kNone &&
          (forget.author != ValueId::kNone || forget.reason != ValueId::kNone));
}

void Installer::number() {
  const auto need = [&](ValueId id) {
    if (id == ValueId::kNone || plan_.local_values.contains(id)) return;
    if (values_.insert(id).second) serials_[writer_of(id)];
  };
  for (const Serial serial : plan_.commits) {
    const Commit commit = decode_commit(serial, bundle_.commits.at(serial).row);
    for_each_value(commit, need);
    if (!commit.parents.empty()) ++parents_[commit.first_parent()].children;
  }
  for (const Serial serial : plan_.notes) {
    const Note& note = bundle_.notes.at(serial).note;
    for (const ValueId id : {note.author, note.content, note.structure}) need(id);
  }
  for (const Serial serial : plan_.journal) {
    JournalEntry entry = decode_journal(serial, bundle_.journal.at(serial).row);
    for_each_value(entry, need);
  }
  for (const auto& [serial, forget] : bundle_.erasures) {
    if (is_new_) serials_[serial];
    if (!lacks_words(forget)) continue;
    for (const ValueId id : {forget.author, forget.reason}) need(id);
  }
  for (const auto* added : {&plan_.commits, &plan_.notes, &plan_.journal}) {
    for (const Serial serial : *added) serials_[serial];
  }
  for (const Plan::Move& move : plan_.moves) {
    if (move.verdict == Verdict::kCreated) serials_[move.ref->serial];
  }
  Serial last = context_.last_serial();
  for (auto& [serial, local] : serials_) {
    last = local = serial <= kKeptSerialMax ? std::max(serial, next(last)) : next(last);
  }
}

void Installer::index_erasures() {
  for (const auto& [serial, forget] : bundle_.erasures) {
    const LedgerEntry& entry = forget.entry;
    if (is_new_) erasures_.emplace(entry.id, entry.erasure(serials_.at(serial)));
    for (const Digest& value : entry.whole) listings_.emplace(value, &entry);
    for (const auto& [value, cuts] : entry.partial) listings_.emplace(value, &entry);
  }
}

Serial Installer::local_commit(Serial serial) const {
  return plan_.commits.contains(serial) ? serials_.at(serial) : plan_.local_commits.at(serial);
}

ValueId Installer::local_value(ValueId id) const {
  if (id == ValueId::kNone) return id;
  const auto here = plan_.local_values.find(id);
  return here != plan_.local_values.end() ? here->second
                                          : value_id(serials_.at(writer_of(id)), slot_of(id));
}

void Installer::put_value(ValueId id) {
  const Bundle::Payload& payload = bundle_.values.at(id);
  const ValueId local = local_value(id);
  const std::string key = keys::of(context_.id(), Row::kValue, local);
  if (payload.is_whole()) return put(key, std::string(payload.row));

  Value value = Value::decode(payload.row);
  value.salt = context_.random().draw<Salt>();
  const auto [first, end] = listings_.equal_range(payload.digest);
  const bool is_listed_whole = std::any_of(
      first, end, [&](const auto& each) { return each.second->whole.contains(payload.digest); });
  for (auto listing = first; listing != end; ++listing) {
    const LedgerEntry& entry = *listing->second;
    Erasure& erasure = erasures_.at(entry.id);
    const auto cuts = entry.partial.find(payload.digest);
    if (value.gone()) {
      const bool took_it = entry.whole.contains(payload.digest) || !is_listed_whole;
      (took_it ? erasure.whole : erasure.partial).push_back(local);
    } else if (cuts != entry.partial.end()) {
      erasure.partial.push_back(local);
      erasure.remainders.push_back({local, value.digest_of_bytes(), cuts->second});
    }
    changed_erasures_.insert(entry.id);
  }
  put(key, value.encode());
}

void Installer::put_commit(Serial serial) {
  Commit sent = decode_commit(serial, bundle_.commits.at(serial).row);
  const auto metadata = bundle_.values.find(sent.metadata);
  const bool has_metadata = metadata != bundle_.values.end() && !metadata->second.row.empty();
  graph::mark_if_checkpoint(context_, sent,
                            has_metadata ? Value::decode(metadata->second.row).bytes : "");
  Readdresser([&](ValueId id) { return local_value(id); })(sent);
  const Serial first_parent = sent.first_parent();
  const uint64_t depth = sent.depth;
  const uint64_t scheduled_before = sent.scheduled_before;

  // The id doesn't cover the shortcuts and counts, so recompute them rather than trust the sender.
  auto commit = std::make_shared<Commit>(std::move(sent));
  commit->serial = serials_.at(serial);
  commit->shortcuts = {};
  commit->scheduled_before = 0;
  commit->follows_checkpoint = false;
  if (first_parent != Serial::kNone) commit->parents.erase(commit->parents.begin());
  for (Serial& parent : commit->parents) parent = local_commit(parent);

  Version parent;
  if (first_parent != Serial::kNone) {
    Parent& held = parent_at(first_parent);
    // The allowance grows with the changes that are installed, and bounds the checkpoints' total
    // size. Without it, many small commits with different parents could each store a large state.
    if (!held.has_checkpoint && held.version.state.size() <= checkpoint_allowance_ &&
        checkpoint_if_due(context_, held.version, held.version.commit->replay_cost)) {
      held.has_checkpoint = true;
      checkpoint_allowance_ -= held.version.state.size();
      unsaved_bytes_ += context_.batch().writes.back().operand.size();
    }
    commit->follows_checkpoint = held.has_checkpoint;
    parent = held.version;
    if (--held.children == 0) parents_.erase(first_parent);
  }
  link_to_parent(*commit, parent.commit.get());
  commit->depth = depth;
  if (commit->seal) commit->scheduled_before = std::min(scheduled_before, depth);
  checkpoint_allowance_ += 1 + commit->changes.size();
  put(keys::of(context_.id(), Row::kCommit, commit->serial), encode(*commit));
  put(CommitLog::index_key(context_.id(), *commit), "");

  if (const auto own = parents_.find(serial); own != parents_.end()) {
    for (const Change& change : commit->changes) parent.state.apply(change);
    own->second.version = {std::move(commit), std::move(parent.state)};
  }
}

Installer::Parent& Installer::parent_at(Serial serial) {
  Parent& held = parents_.at(serial);
  if (!held.version.commit) {
    held.version = *context_.version(plan_.local_commits.at(serial));
    checkpoint_allowance_ = std::max(checkpoint_allowance_, held.version.commit->replay_cost);
  }
  return held;
}

void Installer::put_note(Serial serial) {
  auto [commit, note] = bundle_.notes.at(serial);
  note.author = local_value(note.author);
  note.content = local_value(note.content);
  note.structure = local_value(note.structure);
  put(keys::of(context_.id(), Row::kNote, local_commit(commit), serials_.at(serial)),
      note.encode());
}

void Installer::put_entry(Serial serial) {
  JournalEntry entry = decode_journal(serials_.at(serial), bundle_.journal.at(serial).row);
  // A bundle of format 1 has the keys themselves in its alerts, so convert them to positions.
  const ValueId metadata = plan_.commits.contains(serial)
                               ? decode_commit(serial, bundle_.commits.at(serial).row).metadata
                               : ValueId::kNone;
  point_into_metadata(
      entry, metadata,
      metadata == ValueId::kNone ? "" : Value::decode(bundle_.values.at(metadata).row).bytes);
  for_each_value(entry, [&](ValueId& id) { id = local_value(id); });
  for (Notice& notice : entry.notices) {
    if (notice.erasure == Serial::kNone) continue;
    const auto here = erasures_.find(bundle_.erasure_ids.at(notice.erasure));
    notice.erasure = here != erasures_.end() ? here->second.serial : Serial::kNone;
  }
  put(keys::of(context_.id(), Row::kJournal, entry.serial), encode(entry));
}

void Installer::put(std::string key, std::string row) {
  unsaved_bytes_ += row.size();
  context_.batch().put(std::move(key), std::move(row));
}

void Installer::put_erasures() {
  for (const ErasureId& id : std::exchange(changed_erasures_, {})) {
    Erasure& erasure = erasures_.at(id);
    put_erasure(context_, erasure);
    if (erasure.status == Erasure::Status::kHidden) context_.wake_by(erasure.erase_at);
  }
}

void Installer::save_if_large() {
  if (unsaved_bytes_ < kBatchBytes && context_.batch().writes.size() < kBatchWrites) return;
  save();
}

void Installer::save() {
  unsaved_bytes_ = 0;
  if (!is_new_) put_erasures();
  if (!context_.is_new()) return transaction_.save();

  // Save the new context with an expired lease, so that if the daemon stops, whoever next locks the
  // context drops it. The scheduler would block on the lock meanwhile, so its visit is put off.
  constexpr Duration kTimeToFinish = std::chrono::minutes(10);
  context_.edit_header().lease = {Duration(1), Time()};
  transaction_.save();
  context_.batch().erase(keys::due(context_.header().due, context_.id()));
  context_.batch().put(keys::due(transaction_.now() + kTimeToFinish, context_.id()), "");
  transaction_.save();
}

}  // namespace ctxvc::bundle
