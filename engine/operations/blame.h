#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/reading/reading.h"

namespace ctxvc {

struct BlameRequest {
  std::string_view context;
  std::string_view key;
  std::string_view rev;
  std::string_view page;
  bool seen = false;  // As the model saw the key before it wrote `rev`.
};

struct Blame {
  struct Entry {
    FactView fact;
    // The commit that first made this value the fact, in the context that holds it.
    CommitId commit;
    uint64_t turn = 0;
    Time time;
    std::string author;
    std::string message;
    std::optional<CommitId> offered_in;  // If it waited for a person before that.
  };

  std::vector<Entry> facts;
  std::string next;
};

// With a key, throws kNotFound unless its fact is live.
Blame blame(Engine& engine, const BlameRequest& request);

}  // namespace ctxvc
