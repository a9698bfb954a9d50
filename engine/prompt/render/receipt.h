#pragma once

#include <string>
#include <vector>

#include "engine/context/reading/lineage.h"
#include "engine/prompt/render/prompt.h"
#include "engine/prompt/render/recollection.h"

namespace ctxvc::render {

// Rises with any change that can give the same state another prompt.
inline constexpr uint64_t kRendererVersion = 2;

// What a prompt was made from. It outlives erasures, so it holds no value and no digest of one.
struct Receipt {
  struct Read {
    Pin pin;
    uint64_t epoch = 0;
  };
  struct Used {
    std::string key;
    std::string source;
    Trust trust;
  };
  struct LeftOut {
    std::string key;
    std::string_view why;
  };

  // All that is needed to make the prompt again.
  uint64_t renderer = kRendererVersion;
  Read own;
  std::vector<Read> inherited;
  Time time;
  Serial journal = Serial::kNone;
  Options options;
  bool is_minimal = false;  // The breaker's template stood in for the facts.
  Recollection recalled;

  // What came of it. `parse` doesn't read these.
  std::vector<Used> facts;
  static constexpr size_t kLeftOutNamedMax = 32;
  std::vector<LeftOut> facts_left_out;
  size_t more_facts_left_out = 0;
  size_t messages = 0;
  size_t messages_dropped = 0;
  size_t messages_summarised = 0;
  size_t messages_unusable = 0;  // Empty, repeated, forgotten, or retrieved for an earlier turn.
  size_t shortened = 0;

  std::string to_json() const;
  // Throws kInvalid unless `value` is a receipt.
  static Receipt parse(json::View value);
};

}  // namespace ctxvc::render
