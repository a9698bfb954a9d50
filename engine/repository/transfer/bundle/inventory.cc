#include "engine/repository/transfer/bundle/inventory.h"

#include <unordered_map>

#include "engine/repository/history/notes.h"

namespace ctxvc::bundle {
namespace {

constexpr std::string_view kInventoryMagic = "ctxvc inventory 1\n";

ItemHash start_of(std::string_view hash) { return ItemHash{Decoder(hash).fixed()}; }

// Serials and value ids differ between copies, so a journal entry is identified by its time,
// branch, keys and outcomes.
ItemHash shape_of(const JournalEntry& entry) {
  Encoder out;
  out.time(entry.time).text(entry.branch);
  for (const Decision& each : entry.decisions) out.text(each.key).number(raw(each.verdict));
  for (const Notice& each : entry.notices) out.text(each.key).number(raw(each.kind));
  return start_of(sha256({out.take()}).view());
}

}  // namespace

ItemHash item_hash_of(const CommitId& commit) { return start_of(commit.view()); }

ItemHash item_hash_of(const Note& note) { return start_of(note.digest.view()); }

ItemHash item_hash_of_value(const Digest& digest) { return start_of(digest.view()); }

ItemHash item_hash_of(const LedgerEntry& entry) {
  LedgerEntry shared{.id = entry.id, .status = entry.status};
  if (entry.status != Erasure::Status::kRestored) {
    shared.whole = entry.whole;
    shared.partial = entry.partial;
  }
  return start_of(sha256({shared.encode()}).view());
}

bool is_about_erasure(const JournalEntry& entry) {
  return !std::ranges::all_of(entry.notices, &Notice::is_alert);
}

void for_each_note(const Context& context,
                   const std::function<void(Serial, Serial, const Note&)>& visit) {
  read_all_notes(context, [&](Serial commit, Serial own, const Note& note) {
    if (own <= context.last_serial()) visit(commit, own, note);
    return true;
  });
}

void for_each_entry(const Context& context,
                    const std::function<void(ItemHash, const JournalEntry&)>& visit) {
  std::unordered_map<ItemHash, uint64_t> repeats;
  read_journal(context, Serial::kNone, context.last_serial(), [&](const JournalEntry& entry) {
    const ItemHash shape = shape_of(entry);
    visit(ItemHash{raw(shape) + repeats[shape]++}, entry);
    return true;
  });
}

Inventory Inventory::of(const Context& context) {
  Inventory has{context.id()};
  context.commits().for_each(context.last_serial(), [&](const Commit& commit) {
    has.items.push_back(item_hash_of(commit.id));
    if (commit.seal) has.trimmed_to = std::max(has.trimmed_to, commit.time);
  });
  for_each_note(context,
                [&](Serial, Serial, const Note& note) { has.items.push_back(item_hash_of(note)); });
  for_each_entry(context, [&](ItemHash hash, const JournalEntry&) { has.items.push_back(hash); });
  std::ranges::sort(has.items);
  return has;
}

std::string Inventory::encode() const {
  Encoder out;
  out.bytes(kInventoryMagic).bytes(context.view()).time(trimmed_to).number(erased.size());
  for (const auto& [erasure, values] : erased) {
    out.bytes(erasure.view()).number(values.size());
    for (const ItemHash value : values) out.fixed(raw(value));
  }
  for (const ItemHash hash : items) out.fixed(raw(hash));
  return out.take();
}

Inventory Inventory::decode(std::string_view bytes) {
  Inventory has;
  if (bytes.empty()) return has;
  try {
    Decoder in(bytes);
    if (in.bytes(kInventoryMagic.size()) != kInventoryMagic) Decoder::malformed();
    has = {in.id<ContextId>(), in.time()};
    for (size_t left = in.count(); left > 0; --left) {
      std::vector<ItemHash>& values = has.erased[in.id<ErasureId>()];
      values.resize(in.count());
      for (ItemHash& value : values) value = ItemHash{in.fixed()};
    }
    while (!in.done()) has.items.push_back(ItemHash{in.fixed()});
  } catch (const Error&) {
    refuse("the inventory is malformed; pass it on exactly as `inventory` returned it");
  }
  std::ranges::sort(has.items);
  return has;
}

std::string take_inventory(Repository& repository, std::string_view context) {
  std::unique_ptr<Context> copy;
  std::vector<LedgerEntry> ledger;
  if (const Transaction transaction = repository.lock(context)) {
    copy = repository.view(transaction->id());
    ledger = read_ledger(repository.store(), transaction->id());
  }
  if (!copy) return {};
  Inventory has = Inventory::of(*copy);
  for (const LedgerEntry& entry : ledger) {
    has.items.push_back(item_hash_of(entry));
    if (entry.status != Erasure::Status::kErased || entry.scope == Erasure::Scope::kContext)
      continue;
    std::vector<ItemHash>& values = has.erased[entry.id];
    for (const Digest& value : entry.whole) values.push_back(item_hash_of_value(value));
    for (const auto& [value, cuts] : entry.partial) values.push_back(item_hash_of_value(value));
  }
  return has.encode();
}

}  // namespace ctxvc::bundle
