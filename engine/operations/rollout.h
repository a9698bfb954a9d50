#pragma once

#include "engine/health/counts.h"
#include "engine/operations/notes.h"
#include "engine/operations/write.h"

namespace ctxvc {

struct RolloutRequest {
  enum class Action : uint8_t { kPromote, kWithdraw };

  std::string_view context;
  std::string_view from;  // May be empty if only one link has a canary.
  std::optional<Action> action;
  WriteOptions options;
};

// As it was before the action. A repeated request has only `committed`.
struct Rollout {
  Link link;
  health::Counts counts;
  std::optional<Committed> committed;
};

// Throws kNotFound if there is no such rollout.
Outcome<Rollout> rollout(Engine& engine, const RolloutRequest& request);

struct FeedbackRequest {
  enum class Kind : uint8_t { kSuccess, kFailure, kWrongFact, kMissedStep, kWrongTone };
  static constexpr std::array<std::string_view, 5> kKindNames = {"success", "failure", "wrong_fact",
                                                                 "missed_step", "wrong_tone"};

  std::string_view context;
  Kind kind = Kind::kFailure;
  std::string_view rev;
  std::string_view text;
  std::string_view key;
  std::string_view author;
  std::string_view request_id;
};

// Adds the note {"feedback":{"kind":...,"text":...,"key":...}} to a reply's commit, and counts it
// for the arms that the reply was made from.
NoteList feedback(Engine& engine, const FeedbackRequest& request);

}  // namespace ctxvc
