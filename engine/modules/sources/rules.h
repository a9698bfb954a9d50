#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "engine/context/policy/parse/parse.h"

// The `sources` section of a policy. docs/sources.md describes it.
namespace ctxvc::policy {

// How one of the daemon's sources is used. The policy knows only its name.
struct Source {
  struct Parameter {
    std::string name;
    std::string key;  // The key of the fact that supplies its value.
  };
  struct Fill {
    std::string key;
    // The value's place in the reply, as member names and list indexes.
    std::vector<std::string> path;
    Duration ttl;
  };

  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Fill> fills;
  std::optional<Duration> every;  // Empty unless it has a schedule.
  // The schedule pauses this long after a caller's last write.
  Duration idle_after = std::chrono::minutes(15);
};

// No key is filled twice, and none is both filled and a parameter.
struct Sources {
  std::vector<Source> all;
};

void read_sources(Reader& reader, const yaml::Node& section);

}  // namespace ctxvc::policy
