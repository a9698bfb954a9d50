#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"

// Works out which values a `forget` affects. These functions only read.
namespace ctxvc {

// The value ids of every version of `key`, on any branch, sorted.
std::vector<ValueId> versions_of_key(Context& context, std::string_view key);

struct ForgetTarget {
  Erasure::Scope scope;
  std::string_view key;
  const privacy::Redactor* texts = nullptr;
  const privacy::Redactor* short_texts = nullptr;  // Copies of these are counted, but not cut.

  std::optional<AttachmentId> attachment;
  std::vector<ErasedNames::Rename> renames;  // These names are not reported as left.

  // For an erasure from another copy of the context: the values that it already lists, and a test
  // for the values to skip.
  std::set<ValueId> whole;
  std::set<ValueId> partial;
  std::function<bool(ValueId)> is_spared;
  // Whether a value was written after the `forget` began. Such a value is not erased for its key or
  // its context, but copies of a text are still cut out of it.
  std::function<bool(ValueId)> is_later;
};

struct AffectedValues {
  std::vector<ValueId> whole;  // The values to erase whole, sorted.
  // The values to cut, other than those in the target's `partial`.
  std::map<ValueId, Cuts> partial;

  // The rest is a report for the person who asked.
  std::set<std::string> keys;  // The keys of the facts that lose a version, or a part of one.
  uint64_t messages = 0;
  uint64_t attachments = 0;
  // How many stay that could not be searched for the text, such as images and PDFs.
  uint64_t attachments_unsearched = 0;
  uint64_t copies_left = 0;  // How many values still hold a short text, or a near copy of a text.
  // Keys and names that hold the text, reported with the text cut out.
  std::set<std::string> names;
  // For a case: how many messages and facts that were written for its person stay.
  uint64_t persons_values_left = 0;
  std::vector<std::string> passages;  // Only for the dry run of a case: what would go.
};

// Finds the values that `target` affects. Reads every commit and value of the context as stored,
// including the values that a pending erasure already hides.
AffectedValues affected_values(Context& context, const ForgetTarget& target);

}  // namespace ctxvc
