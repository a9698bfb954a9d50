#pragma once

#include <string>
#include <vector>

#include "base/json_view.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc::render {

// What recall chose for one prompt. Rankings move as others write, so a receipt lists this, and
// `why` and the later steps of a tool loop take it from there. It holds no value.
struct Recollection {
  struct Passage {
    uint32_t index = 0;        // Of its message, in the state that was read.
    uint32_t number = 0;       // Within its message.
    uint32_t happened_at = 0;  // In seconds since 1970.
    // These two are set only for another context's.
    ValueId value{};
    std::string key;

    bool operator==(const Passage&) const = default;
  };
  struct Source {
    ContextId context;
    // A change of either may change what the passages say.
    uint64_t epoch = 0;
    uint64_t masks = 0;
    std::vector<Passage> passages;

    bool operator==(const Source&) const = default;
  };

  static constexpr size_t kFactsMax = 64;
  static constexpr size_t kPassagesMax = 256;

  std::vector<std::string> facts;  // The keys that came before weight, the best first.
  std::vector<Passage> own;
  std::vector<Source> others;
  size_t taken_from_history = 0;  // In tokens.

  bool has_passages() const { return !own.empty() || !others.empty(); }
  bool empty() const { return facts.empty() && !has_passages() && taken_from_history == 0; }

  bool operator==(const Recollection&) const = default;

  std::string to_json() const;
  // An absent value is an empty recollection. Throws kInvalid if it is not one.
  static Recollection parse(json::View value);
};

}  // namespace ctxvc::render
