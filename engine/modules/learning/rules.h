#pragma once

#include "engine/context/policy/condition.h"
#include "engine/context/policy/parse/parse.h"

namespace ctxvc::policy {

// Once something has been seen `times` times, `key` is set to `value`.
struct Lesson {
  std::string key;
  std::string value;  // JSON.
  size_t times = 3;
  // Exactly one of these.
  std::shared_ptr<const re2::RE2> said;  // Is found in a user's message.
  std::optional<Condition> written;      // Holds of a write of its one key.
};

struct Learning {
  std::vector<Lesson> lessons;
};

void read_learning(Reader& reader, const yaml::Node& section);

}  // namespace ctxvc::policy
