#pragma once

#include <unordered_set>

#include "engine/context/reading/reading.h"
#include "engine/text/entities/entity.h"

// Anchors as facts. A key is the prefix, a message's position and a number, so keys sort by age.
namespace ctxvc::anchors {

inline constexpr std::string_view kKeyPrefix = "anchor/";
inline constexpr std::string_view kKind = "anchor";
// For one that says what its message doesn't, and for the rest.
inline constexpr int32_t kTellingPriority = -1;
inline constexpr int32_t kSilentPriority = -2;

// Whether it is a job's to replace or remove. It is not once a person has vouched for it.
bool is_anchor(std::string_view key, const Fact& fact);

// Oldest first, without the jobs' bookmarks. They last as long as the state.
std::vector<const State::Facts::Entry*> anchors_in(const State& state);

// Adds to `hidden` all anchors but the newest few that say more than their messages, and the alias
// table, so that they don't crowd a prompt.
void hide_from_prompt(const Reading& reading, const policy::Policy& policy,
                      std::unordered_set<const Fact*>& hidden);

// Whether the message that an anchor is about is still there, as it was.
bool is_current(const State& state, const State::Facts::Entry& anchor);
std::string key_for(const MessageKey& message, std::string_view suffix);

}  // namespace ctxvc::anchors
