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

// Eight bytes that stand for a commit, a note, a value, a journal entry or an erasure in every
// copy.
enum class Mark : uint64_t {};

Mark mark_of(const CommitId& commit);
Mark mark_of(const Note& note);
Mark mark_of_value(const Digest& digest);
// It changes with the entry's status, and with what it lists.
Mark mark_of(const LedgerEntry& entry);

// Whether the entry only tells of an erasure's steps, which each copy records for itself.
bool is_about_erasure(const JournalEntry& entry);

// Both visit what the context's header covers, in the order of their keys.
void for_each_note(const Context& context,
                   const std::function<void(Serial commit, Serial own, const Note&)>& visit);
void for_each_entry(const Context& context,
                    const std::function<void(Mark, const JournalEntry&)>& visit);

// What one store has of a context.
struct Inventory {
  ContextId context;
  // History up to this time has been trimmed there, and its journal is not wanted back.
  Time trimmed_to = Time::min();
  std::vector<Mark> marks;  // In order. Empty if it has no such context.
  // The values that its erasures have taken or cut. Only they can show it what it has forgotten.
  std::map<ErasureId, std::vector<Mark>> erased;

  bool has(Mark mark) const { return std::ranges::binary_search(marks, mark); }

  // Without the erasures' marks.
  static Inventory of(const Context& context);

  std::string encode() const;
  // Throws kInvalid.
  static Inventory decode(std::string_view bytes);
};

// Encoded. Empty if there is no such context.
std::string take_inventory(Repository& repository, std::string_view context);

}  // namespace ctxvc::bundle
