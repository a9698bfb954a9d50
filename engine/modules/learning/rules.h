#pragma once

#include "engine/context/policy/condition.h"
#include "engine/context/policy/parse/parse.h"

namespace ctxvc::policy {

// Once something has been seen `times` times, `key` is set to `value`.
struct Lesson {
  std::string key;
  std::string value;  // JSON.
  size_t times = 3;
  // Exactly one of `said` and `written` is set.
  std::shared_ptr<const re2::RE2> said;  // Counts user messages that contain a match.
  std::optional<Condition> written;      // Counts writes of its one key that satisfy it.
};

struct Learning {
  std::vector<Lesson> lessons;
};

void read_learning(Reader& reader, const yaml::Node& section);

}  // namespace ctxvc::policy
