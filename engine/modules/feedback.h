#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ctxvc {

// What a caller says of a reply. It is stored as a note on the reply's commit, in the form
// {"feedback": {"kind": ..., "text": ..., "key": ...}}.
enum class FeedbackKind : uint8_t { kSuccess, kFailure, kWrongFact, kMissedStep, kWrongTone };

inline constexpr std::array<std::string_view, 5> kFeedbackKindNames = {
    "success", "failure", "wrong_fact", "missed_step", "wrong_tone"};

}  // namespace ctxvc
