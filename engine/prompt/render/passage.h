#pragma once

#include <optional>
#include <string>

#include "engine/context/reading/reading.h"

namespace ctxvc::render {

// What a context's rules hide of one value from a model.
struct Masks {
  privacy::Detectors detectors;
  bool hides_all = false;  // The value is a personal fact's.
};
// `key` is the fact's, or empty for a message.
Masks masks_for(const Reading& reading, const policy::Policy& policy, const std::string& key);
// Empty if an erasure has cut the reading's policy, so that it no longer parses.
std::optional<Masks> masks_if_known(const Reading& reading, const std::string& key);

// A message or a fact as a model may be shown it, in the passages by which recall ranks it.
struct Passages {
  std::string role;                // "user", "assistant", "tool", an application's own, or "fact".
  std::string name;                // The speaker's, if the message has one.
  std::vector<std::string> texts;  // Empty if the value has been forgotten, or has no text.

  // With an ellipsis where the value goes on. A mask may have left fewer passages than the index
  // knew, and this then gives the last. There must be one.
  std::string excerpt(size_t number) const;
};
// `span` is the fact's, if it has one.
Passages passages_in(const std::string& key, const Value& value, std::string_view span,
                     const Masks& masks);

}  // namespace ctxvc::render
