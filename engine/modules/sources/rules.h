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
    std::string key;  // Of the fact that gives its value.
  };
  struct Fill {
    std::string key;
    std::vector<std::string> path;  // Into the reply: members' names and elements' indexes.
    Duration ttl;
  };

  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Fill> fills;
  std::optional<Duration> every;                   // Empty unless it has a schedule.
  Duration idle_after = std::chrono::minutes(15);  // From a caller's last write to its pause.
};

// No key is filled twice, and none is both filled and a parameter.
struct Sources {
  std::vector<Source> all;
};

void read_sources(Reader& reader, const yaml::Node& section);

}  // namespace ctxvc::policy
