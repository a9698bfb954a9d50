#pragma once

#include <bitset>
#include <functional>

#include "engine/repository/history/journal.h"
#include "engine/repository/objects/commit.h"
#include "engine/repository/objects/value.h"

// Checks the invariants that the repository assumes of stored rows. Its own writes ensure them, but
// a bundle is written elsewhere. Each function throws kInvalid.
namespace ctxvc::bundle {

enum class Use : uint8_t {
  kText,
  kJson,
  kInput,  // Of a fact.
  kMessage,
  kPolicy,  // This and the next five are in the same order as in `Document`.
  kInherits,
  kPins,
  kTools,
  kSettings,
  kStructure,
  kDescription,  // Of an attachment.
  kChunk,
};
using Uses = std::bitset<raw(Use::kChunk) + 1>;
using UseValue = std::function<void(ValueId, Use)>;

void require(bool sound, std::string_view problem);
// Checks that a serial, turn, depth or position is small enough to keep growing without overflow.
void check_count(uint64_t count);
void check_time(Time time);

void check_value(const Value& value, Use use);

// Both call `use` for each reference to a value, including those that are ValueId::kNone.
void check_commit(const Commit& commit, const UseValue& use);
void check_entry(const JournalEntry& entry, const UseValue& use);

}  // namespace ctxvc::bundle
