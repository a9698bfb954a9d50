#pragma once

#include <string>
#include <vector>

#include "engine/repository/history/context.h"
#include "engine/text/words/words.h"

namespace ctxvc::search {

// One version of a message or a fact.
struct Item {
  ValueId value;
  Serial commit;  // The oldest that has it.
  MessageId message{};
  std::string key;  // Empty for a message.

  std::string text(const Value& stored) const {
    return key.empty() ? text_of_message(stored.bytes) : text_of_fact(key, stored.bytes);
  }
};

// The words of all that one context's commits hold. Not thread-safe.
class Index {
 public:
  struct Entry {
    Sketch sketch;  // Of what reads show.
    bool on_main = false;
    const Fact* fact = nullptr;  // If it is a fact on `main`, which owns it.
    Item item;
  };
  // A value as it would read without the erasures that are in their grace period.
  struct Hidden {
    ValueId value;
    Sketch sketch;
  };

  // Reads the commits that are new since the last call, or all if the context has done more than
  // grow. If it throws, start another index.
  void catch_up(Context& context);

  // The state of the context that it has caught up with.
  const SaveVersion& version() const { return version_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Hidden>& hidden() const { return hidden_; }
  // Null if there is none.
  const Entry* find(ValueId value) const;

  const State& main() const { return main_; }
  uint64_t turn() const { return turn_; }
  // The `inherits` document of `main`.
  const std::string& links() const { return links_; }
  Time expires_at() const { return expires_at_; }

  size_t memory_bytes() const;

 private:
  void add(Values& values, std::vector<Item> items);
  void follow_main(Context& context, Serial head);

  std::vector<Entry> entries_;  // By value.
  std::vector<Hidden> hidden_;
  size_t heap_bytes_ = 0;

  SaveVersion version_;
  Serial last_{};
  Serial head_{};
  State main_;
  uint64_t turn_ = 0;
  std::string links_;
  Time expires_at_ = kNever;
};

}  // namespace ctxvc::search
