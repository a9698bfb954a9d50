#pragma once

#include "engine/context/engine.h"
#include "engine/modules/feedback.h"
#include "engine/modules/health/figures.h"

namespace ctxvc::health {

struct FeedbackDigest {
  struct Example {
    std::string context;
    CommitId commit;
    FeedbackKind kind;
    std::string text;
    Time time;
  };
  struct Group {
    std::string name;
    std::string held_by;
    uint64_t reports = 0;
    uint64_t named = 0;
    std::array<uint64_t, kFeedbackKindNames.size()> by_kind{};
    uint64_t replies = 0;  // The replies that those reports are about.
    double suspicion = 0;
    std::vector<Example> examples;  // Those with a text first, and then the newest.
  };

  uint64_t reports = 0;  // Reports of any kind except success.
  uint64_t replies = 0;
  uint64_t without_receipt = 0;
  std::vector<Group> facts;  // Both lists have the most suspect first.
  std::vector<Group> sources;
  bool partial = false;
};

// Groups the feedback given from `since` on by the facts and sources in each reply's prompt. It
// reads through views. Throws as `choose` does.
FeedbackDigest digest_of(Engine& engine, Scope scope, Time since = {});

}  // namespace ctxvc::health
