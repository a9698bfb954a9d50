#pragma once

#include <optional>
#include <variant>

#include "engine/repository/history/journal.h"
#include "engine/repository/objects/value.h"

namespace ctxvc {

struct DecisionView {
  struct Side {
    ValuePtr value;  // Null for a removal, an inherited fact or a forgotten value.
    std::string source;
  };

  std::string key;
  Decision::Verdict verdict;
  Decision::Ground ground;
  Side standing;
  Side offered;
  std::string explanation;  // If the offer did not win, this also says how to override that.

  Time time;
  std::string branch;
  std::string author;
  std::optional<CommitId> commit;

  size_t size_bytes() const {
    size_t bytes = sizeof(*this) + key.size() + explanation.size() + branch.size() + author.size();
    for (const Side* side : {&standing, &offered}) {
      bytes += side->source.size() + (side->value ? side->value->bytes.size() : 0);
    }
    return bytes;
  }
};

// A write that conflicted with another, and had no effect.
struct Conflict {
  struct Entry {
    std::string name;
    ValuePtr base;  // Each is null where that side has no value.
    ValuePtr ours;
    ValuePtr theirs;
  };

  std::string message;
  std::optional<CommitId> head;
  std::vector<Entry> entries;
  std::vector<DecisionView> lost;
};

template <typename Result>
using Outcome = std::variant<Result, Conflict>;

}  // namespace ctxvc
