#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/repository/erasure/ledger.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/objects/note.h"
#include "engine/repository/repository.h"

namespace ctxvc::bundle {

// Eight bytes that identify a commit, a note, a value, a journal entry or an erasure. They are the
// same in every copy of a context. docs/format.md calls this a `mark`.
enum class ItemHash : uint64_t {};

ItemHash item_hash_of(const CommitId& commit);
ItemHash item_hash_of(const Note& note);
ItemHash item_hash_of_value(const Digest& digest);
// An erasure's hash changes with its status, and with the values that it lists.
ItemHash item_hash_of(const LedgerEntry& entry);

// Whether the entry records a step of an erasure. Each copy writes such entries for itself.
bool is_about_erasure(const JournalEntry& entry);

// Both visit the rows up to the context's last serial, in the order of their keys.
void for_each_note(const Context& context,
                   const std::function<void(Serial commit, Serial own, const Note&)>& visit);
void for_each_entry(const Context& context,
                    const std::function<void(ItemHash, const JournalEntry&)>& visit);

// What one store has of a context. A receiver sends this, so that the bundle can leave those out.
struct Inventory {
  ContextId context;
  // That store has trimmed its history up to this time, and wants no older journal entries.
  Time trimmed_to = Time::min();
  std::vector<ItemHash> items;  // Sorted. Empty if that store has no such context.
  // The values that each of its erasures has erased or cut. That store needs their original bytes
  // from the sender, in order to know which texts to search for in the new commits.
  std::map<ErasureId, std::vector<ItemHash>> erased;

  bool has(ItemHash hash) const { return std::ranges::binary_search(items, hash); }

  // The context's inventory, without its erasures. `take_inventory` adds those.
  static Inventory of(const Context& context);

  std::string encode() const;
  // Throws kInvalid.
  static Inventory decode(std::string_view bytes);
};

// The context's encoded inventory. Empty if there is no such context.
std::string take_inventory(Repository& repository, std::string_view context);

}  // namespace ctxvc::bundle
