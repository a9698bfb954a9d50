#pragma once

#include <map>
#include <optional>
#include <unordered_set>

#include "base/json_view.h"
#include "engine/repository/history/context.h"

namespace ctxvc {

// Whose the values are that a write was the first to have, by the subjects that it named.
enum class Owner : uint8_t { kUnknown, kPerson, kOthers };
Owner owner_of(const std::vector<LabelId>& named, const std::vector<LabelId>& persons_labels);
Owner owner_of(const Commit& commit, const std::vector<LabelId>& persons_labels);

// Tells which parts of a LangGraph thread are one person's, where several have run it.
//
// A write's labels don't say that, because a run also writes what others wrote before: whole
// channels, and the pending writes of a run that it resumes. So each string or number belongs to
// the subject of the write that had it first, and to whoever gave it as a run's input or as an
// answer.
class Authorship {
 public:
  // It reads the whole context.
  Authorship(Context& context, const std::vector<LabelId>& persons_labels);

  // The person's part of a value, as JSON. Empty if it has none.
  std::string part_of(ValueId id, std::string_view json) const;
  // The messages, facts and answers that have such a part, sorted.
  const std::vector<ValueId>& said() const { return said_; }

  size_t memory_bytes() const { return 40 * (persons_.size() + written_.size()); }

 private:
  std::string part_of(std::string_view key, json::View value) const;

  std::unordered_set<size_t> persons_;   // Hashes of their strings and numbers.
  std::unordered_set<ValueId> written_;  // The values of their writes.
  std::vector<ValueId> said_;
};

}  // namespace ctxvc
