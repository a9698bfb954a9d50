#pragma once

#include <unordered_set>

#include "engine/context/reading/reading.h"
#include "engine/text/entities/entity.h"

// How anchors are stored as facts. A key is the prefix, a message's position and a number, so keys
// sort by age.
namespace ctxvc::anchors {

inline constexpr std::string_view kKeyPrefix = "anchor/";
inline constexpr std::string_view kKind = "anchor";
// Priorities of anchors. A "telling" anchor says more than its message does, as a resolved relative
// date does, and may be shown in a prompt. The others are "silent".
inline constexpr int32_t kInformativePriority = -1;
inline constexpr int32_t kRedundantPriority = -2;

// Whether the fact is an anchor that a job may replace or remove. Once a person has confirmed it,
// it no longer is.
bool is_anchor(std::string_view key, const Fact& fact);

// The state's anchors, oldest first, without the jobs' bookmarks. Valid while the state is.
std::vector<const State::Facts::Entry*> anchors_in(const State& state);

// Adds the alias table and the anchors to `hidden`, so that they don't crowd a prompt. Only the
// newest few telling anchors stay visible.
void hide_from_prompt(const Reading& reading, const policy::Policy& policy,
                      std::unordered_set<const Fact*>& hidden);

// Whether the message that an anchor is about is still there, as it was.
bool is_current(const State& state, const State::Facts::Entry& anchor);
std::string key_for(const MessageKey& message, std::string_view suffix);

}  // namespace ctxvc::anchors
