#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/repository/collection/retention_rule.h"
#include "engine/repository/repository.h"

namespace ctxvc {

struct Retained {
  enum class Action : uint8_t { kDropped, kTrimmed, kSpared };
  struct Entry {
    std::string name;
    Action action;
    uint64_t commits_removed = 0;
    std::string_view reason;  // Why it was spared.
  };

  uint64_t contexts_dropped = 0;
  uint64_t contexts_trimmed = 0;
  uint64_t commits_removed = 0;
  std::vector<Entry> contexts;  // The first 1,000.
};

// Applies the rules now, a context at a time, and returns once the bytes have been purged.
// A context is spared if one of the `configured` rules covers it with a longer
// prefix.
Retained retain(Repository& repository, std::span<const RetentionRule> rules, bool dry_run,
                std::span<const RetentionRule> configured = {});

// Trims all of one context's history that retention could ever trim.
Retained trim_to_heads(Repository& repository, const Names::Entry& context);

// Applies the rules periodically. Each rule trims at most once in a tenth of its `trim_after`.
class Retention {
 public:
  Retention(Repository& repository, std::vector<RetentionRule> rules);

  // How long to wait between two calls of `apply`: a tenth of the shortest age, within limits.
  Duration pause() const;
  Retained apply(const std::stop_token& stop = {});

 private:
  Repository& repository_;
  std::vector<RetentionRule> rules_;
  std::vector<Time> trimmed_to_;  // The last cutoff of each rule.
};

}  // namespace ctxvc
