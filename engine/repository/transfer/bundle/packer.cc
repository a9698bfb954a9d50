#include "engine/repository/transfer/bundle/packer.h"

#include "engine/repository/catalog/child_index.h"
#include "engine/repository/format/erasure_rows.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/journal_row.h"
#include "engine/repository/history/labels.h"
#include "engine/repository/history/revoked_links.h"

namespace ctxvc::bundle {
namespace {

using keys::Row;

struct Node {
  Serial serial;
  std::vector<Serial> parents;
  bool is_there;  // The receiver has it.
  // The receiver has a descendant, so it has this commit too or has trimmed it.
  bool was_there = false;
  bool is_wanted = false;
};

}  // namespace

Packer::Packer(Repository& repository, std::string_view context, const Inventory& receiver,
               bool erasures_only)
    : repository_(repository) {
  {
    const Transaction transaction = repository.open(context);
    context_ = repository.view(transaction->id());
    context_->refs();  // Load the refs under the lock, so that they match the header.
    erasures_ = read_erasures(repository.store(), transaction->id());
    ledger_ = read_ledger(repository.store(), transaction->id());
  }
  is_inherited_ = context_->is_inherited() || repository.children().has_any(*context_);
  cuts_made_ = cuts_made(erasures_);
  for (LedgerEntry& entry : ledger_) {
    // Renames go by this store's serials. The receiver finds its own by the text.
    entry.names = {.labels = std::move(entry.names.labels)};
    is_known_.push_back(receiver.has(item_hash_of(entry)));
    if (entry.status != Erasure::Status::kHidden) continue;
    hidden_whole_.insert(entry.whole.begin(), entry.whole.end());
    for (const auto& [value, cuts] : entry.partial) {
      hidden_cuts_[value] = joined(cuts, hidden_cuts_[value]);
    }
  }
  choose(receiver, erasures_only);
  want_old_forms(receiver);
  write_head();
  if (erasures_only) return;
  write_link_revocations();
  for (const Label& label : labels_of(*context_)) {
    Encoder record;
    label.encode(record);
    if (!label.is_hidden) out_.add(Record::kLabel, record.take());
  }
}

void Packer::choose(const Inventory& receiver, bool erasures_only) {
  std::vector<Node> nodes;
  context_->commits().for_each(context_->last_serial(), [&](const Commit& commit) {
    nodes.push_back({commit.serial, commit.parents, receiver.has(item_hash_of(commit.id))});
  });
  const auto find = [&](Serial serial) -> Node* {
    const auto found = std::ranges::lower_bound(nodes, serial, {}, &Node::serial);
    return found != nodes.end() && found->serial == serial ? &*found : nullptr;
  };
  const auto node_at = [&](Serial serial) -> Node& {
    if (find(serial) == nullptr) lost_race();
    return *find(serial);
  };

  // Always name one common commit, which proves to the receiver that this is a copy of its context.
  if (const auto common = std::ranges::find(nodes, true, &Node::is_there); common != nodes.end()) {
    common->is_wanted = true;
  } else if (!receiver.items.empty() && receiver.context != context_->id()) {
    refuse(
        "{} has no history in common with the receiver's context; give it another name there with "
        "`as`",
        in_quotes(context_->name()));
  }

  std::vector<Item> later;
  if (!erasures_only) {
    for (const auto& [name, ref] : context_->refs()) {
      if (ref.lease.expires_at() <= repository_.clock().now()) continue;
      node_at(ref.head).is_wanted = true;
      refs_.emplace(ref.serial, &ref);
      later.push_back({Record::kRef, ref.serial});
    }
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      // Another context may have pinned a commit that no branch reaches any more.
      if (is_inherited_ && !node->was_there) node->is_wanted = true;
      for (const Serial parent : node->parents) {
        node_at(parent).was_there |= node->is_there || node->was_there;
        node_at(parent).is_wanted |= node->is_wanted && !node->is_there;
      }
    }
    for_each_note(*context_, [&](Serial commit, Serial own, const Note& note) {
      Node* node = find(commit);
      if (node == nullptr || receiver.has(item_hash_of(note))) return;
      node->is_wanted |= node->is_there;
      if (node->is_wanted) later.push_back({Record::kNote, own, raw(commit)});
    });
    for_each_entry(*context_, [&](ItemHash hash, const JournalEntry& entry) {
      const bool is_wanted = is_about_erasure(entry)
                                 ? receiver.items.empty()
                                 : !receiver.has(hash) && entry.time > receiver.trimmed_to;
      if (is_wanted) later.push_back({Record::kJournal, entry.serial, raw(hash)});
    });
  }
  for (const Node& node : nodes) {
    if (node.is_wanted)
      items_.push_back({node.is_there ? Record::kBase : Record::kCommit, node.serial});
  }
  items_.insert(items_.end(), later.begin(), later.end());
  // Erasures go in their stored order, since a later one may have cut an earlier one's reason.
  for (size_t i = 0; i < erasures_.size(); ++i) {
    items_.push_back({Record::kErasure, erasures_[i].serial, i});
  }
}

// The receiver keeps no text of what it has erased, yet must find copies of it in the new commits.
// So for each of its erasures that this copy doesn't know of, send the erased values' original
// bytes.
void Packer::want_old_forms(const Inventory& receiver) {
  const auto has_values = [](const Item& item) {
    return item.kind == Record::kCommit || item.kind == Record::kNote ||
           item.kind == Record::kJournal;
  };
  std::set<ErasureId> known;
  for (const Erasure& erasure : erasures_) known.insert(erasure.id);
  std::unordered_set<ItemHash> erased;
  for (const auto& [erasure, values] : receiver.erased) {
    if (!known.contains(erasure)) erased.insert(values.begin(), values.end());
  }
  if (erased.empty() || std::ranges::none_of(items_, has_values)) return;
  context_->values().for_each_stored([&](ValueId id, const Value& value) {
    if (value.status == Value::Status::kPresent && value.kind != Value::Kind::kBlob &&
        erased.contains(item_hash_of_value(value.digest())) &&
        !context_->values().as_if_erased(id, value)) {
      want(id);
    }
  });
}

void Packer::write_head() {
  const Header& header = context_->header();
  Encoder head;
  head.text(header.name).bytes(context_->id().view()).duration(header.lease.ttl);
  head.number(header.version.epoch).number(is_inherited_).number(erasures_.size());
  for (const Erasure& each : erasures_) head.number(raw(each.serial)).bytes(each.id.view());
  out_.add(Record::kHead, head.take());
}

void Packer::write_link_revocations() {
  for (const auto& [parent, removal] : link_revocations_of(*context_)) {
    std::vector<Digest> lists;
    context_->values().for_each_stored(
        std::vector(removal.lists.begin(), removal.lists.end()),
        [&](ValueId, const Value& list) { lists.push_back(list.digest()); });
    Encoder record;
    record.text(parent).time(removal.time).number(lists.size());
    for (const Digest& list : lists) record.bytes(list.view());
    out_.add(Record::kLinkRevocation, record.take());
  }
}

std::string Packer::next_page() {
  try {
    fill_page();
  } catch (const ConcurrentChange&) {
    lost_race();  // Pages have already been sent, so throw an error that is not retried.
  }
  bytes_ += out_.size();
  if (bytes_ > kBytesMax) {
    refuse("the bundle of {} is over the limit of {} MiB; move the store with `backup`",
           in_quotes(context_->name()), kBytesMax / limits::kMiB);
  }
  return out_.take();
}

void Packer::fill_page() {
  while (out_.size() < limits::kPageBytes && !done_) {
    if (!wanted_.empty()) {
      write_value(wanted_.back());
      wanted_.pop_back();
    } else if (waiting_) {
      out_.add(waiting_->first, waiting_->second);
      waiting_.reset();
    } else if (next_item_ < items_.size()) {
      write(items_[next_item_++]);
    } else {
      out_.finish();
      done_ = true;
    }
  }
}

void Packer::write(const Item& item) {
  const ContextId& id = context_->id();
  Encoder record;
  record.number(raw(item.serial));
  if (item.kind == Record::kBase) {
    const std::string commit = row(keys::of(id, Row::kCommit, item.serial));
    record.bytes(decode_commit(item.serial, commit).id.view());
  } else if (item.kind == Record::kCommit) {
    const std::string commit = row(keys::of(id, Row::kCommit, item.serial));
    for_each_value(decode_commit(item.serial, commit), [&](ValueId value) { want(value); });
    record.bytes(commit);
  } else if (item.kind == Record::kNote) {
    const std::string stored = row(keys::of(id, Row::kNote, item.detail, item.serial));
    const Note note = Note::decode(stored);
    for (const ValueId value : {note.author, note.content, note.structure}) want(value);
    record.number(item.detail).bytes(stored);
  } else if (item.kind == Record::kJournal) {
    record.fixed(item.detail).bytes(encode(journal_entry(item.serial)));
  } else if (item.kind == Record::kRef) {
    record.bytes(refs_.at(item.serial)->encode());
  } else {
    if (is_known_[item.detail] && !explains_a_value(ledger_[item.detail])) return;
    const Erasure& erasure = erasures_[item.detail];
    for (const ValueId value : {erasure.author, erasure.reason}) {
      want(value);
      record.number(raw(value));
    }
    record.bytes(ledger_[item.detail].encode());
  }
  waiting_.emplace(item.kind, record.take());
}

JournalEntry Packer::journal_entry(Serial serial) {
  JournalEntry entry = decode_journal(serial, row(keys::of(context_->id(), Row::kJournal, serial)));
  for (Decision& decision : entry.decisions) {
    // `gc` doesn't keep a value just because it is an input of a losing offer, so some may be gone.
    std::erase_if(decision.offered_inputs,
                  [&](ValueId input) { return !context_->values().stored(input); });
  }
  for_each_value(entry, [&](ValueId& value) { want(value); });
  return entry;
}

bool Packer::explains_a_value(const LedgerEntry& entry) const {
  const auto was_sent = [&](const Digest& value) { return sent_cut_.contains(value); };
  return std::ranges::any_of(entry.whole, was_sent) ||
         std::ranges::any_of(entry.partial, [&](const auto& cut) { return was_sent(cut.first); });
}

void Packer::want(ValueId id) {
  if (id != ValueId::kNone && sent_.insert(id).second) wanted_.push_back(id);
}

void Packer::write_value(ValueId id) {
  Value value = Value::decode(row(keys::of(context_->id(), Row::kValue, id)));
  if (!value.gone() && (!hidden_whole_.empty() || !hidden_cuts_.empty())) {
    const Digest digest = value.digest();
    if (hidden_whole_.contains(digest)) {
      value = tombstone_of(value);
    } else if (const auto cuts = hidden_cuts_.find(digest); cuts != hidden_cuts_.end()) {
      value = cut_further(value, cuts_made_[id], cuts->second);
    }
  }
  if (value.status != Value::Status::kPresent) {
    value.salt = {};
    sent_cut_.insert(value.original);
  }
  out_.add(Record::kValue, Encoder().number(raw(id)).bytes(value.encode()).take());
}

std::string Packer::row(const std::string& key) const {
  std::optional<std::string> found = context_->rows().get(key);
  if (!found) lost_race();
  return std::move(*found);
}

void Packer::lost_race() const {
  fail(ErrorCode::kUnavailable,
       "part of context {} was forgotten or removed while it was being bundled; try again, and "
       "run `verify` if this goes on",
       in_quotes(context_->name()));
}

}  // namespace ctxvc::bundle
