#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"

// Works out what a `forget` covers. Nothing here changes anything.
namespace ctxvc {

// The values of every version of `key`, on any branch, in order.
std::vector<ValueId> versions_of_key(Context& context, std::string_view key);

struct ForgetTarget {
  Erasure::Scope scope;
  std::string_view key;
  const privacy::Redactor* texts = nullptr;
  const privacy::Redactor* short_texts = nullptr;  // Only counted.

  // For an erasure from another copy: what it lists, and the values not to look at.
  std::set<ValueId> whole;
  std::set<ValueId> partial;
  std::function<bool(ValueId)> is_spared;
  // The values that were written after the `forget` began. Only a text reaches those.
  std::function<bool(ValueId)> is_later;
};

struct AffectedValues {
  std::vector<ValueId> whole;       // In order.
  std::map<ValueId, Cuts> partial;  // Without those that the target lists.

  // For the person who asked.
  std::set<std::string> keys;  // Of facts that lose a version, or a part of one.
  uint64_t messages = 0;
  uint64_t copies_left = 0;     // Values that keep a short text, or something near to a text.
  std::set<std::string> names;  // Keys and names that hold the text, with it cut out.
};

// Reads every commit and value of the context as stored, whatever is already hidden.
AffectedValues affected_values(Context& context, const ForgetTarget& target);

}  // namespace ctxvc
