#pragma once

#include "engine/context/policy/parse/parse.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::policy {

// A policy's `anchors` section.
struct Anchors {
  std::shared_ptr<const entities::Patterns> patterns;  // Null if it has none.
  std::string aliases = "aliases";  // The key of the fact that holds the alias table.
  std::string time_zone;            // Used if the context has no `time_zone` fact. May be empty.
  size_t keep = 64;                 // The most anchors that are stored at once.
  bool reads_results = false;
  bool extracts = true;  // Whether to ask the daemon's model, if it has one.
};

void read_anchors(Reader& reader, const yaml::Node& section);

}  // namespace ctxvc::policy
