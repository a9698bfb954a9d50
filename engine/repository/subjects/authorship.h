#pragma once

#include <unordered_map>
#include <unordered_set>

#include "base/json_view.h"
#include "engine/repository/subjects/value_uses.h"

namespace ctxvc {

// Tells which parts of a LangGraph thread are one person's, where several have run it.
//
// A write's labels don't say that. If Lee runs a thread after Kim, his run saves whole channels
// with her entries in them, and commits what her run left pending. So a leaf of the JSON, such as a
// string or a number, belongs to the person whose write had it first. A leaf that replaces someone
// else's may have been made from it, as a running summary is, and so it belongs to nobody. What a
// person gave as input or as an answer is always theirs.
class Authorship {
 public:
  // It reads the whole context.
  Authorship(Context& context, const std::vector<LabelId>& persons_labels);

  // The person's part of a value, as JSON. Empty if it has none.
  std::string part_of(ValueId id, std::string_view json) const;
  // The messages, facts and answers to which the person's runs added something, sorted.
  const std::vector<ValueId>& contributions() const { return contributions_; }

  size_t memory_bytes() const;

  // What one stored value is to the thread.
  struct Written {
    enum class Kind : uint8_t { kMessage, kChannel, kTaskWrites, kCallersWrites, kInput };

    Kind kind;
    Owner owner;
    // The channel, or for the two kinds of writes, the channel of each element.
    std::vector<std::string> channels;
  };

 private:
  std::unordered_map<ValueId, Written> persons_values_;
  // These hold hashes of leaves. The first is of their text, and the second of their place too.
  std::unordered_set<size_t> persons_texts_;
  std::unordered_set<size_t> persons_leaves_;
  std::vector<ValueId> contributions_;
};

}  // namespace ctxvc
