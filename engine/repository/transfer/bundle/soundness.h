#pragma once

#include <bitset>
#include <functional>

#include "engine/repository/history/journal.h"
#include "engine/repository/objects/commit.h"
#include "engine/repository/objects/value.h"

// What the repository takes for granted of stored rows, because its own writes ensure it. A bundle
// is written elsewhere, so it is checked. Each function throws kInvalid.
namespace ctxvc::bundle {

enum class Use : uint8_t {
  kText,
  kJson,
  kMessage,
  kPolicy,  // In the order of `Document`, as are the next two.
  kInherits,
  kPins,
};
using Uses = std::bitset<raw(Use::kPins) + 1>;
using UseValue = std::function<void(ValueId, Use)>;

void require(bool sound, std::string_view problem);
// For serials, turns, depths and positions, which must have room to grow.
void check_count(uint64_t count);
void check_time(Time time);

void check_value(const Value& value, Use use);

// These tell `use` of each reference, those to no value included.
void check_commit(const Commit& commit, const UseValue& use);
void check_entry(const JournalEntry& entry, const UseValue& use);

}  // namespace ctxvc::bundle
