#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json_view.h"

namespace ctxvc::messages {

// What history must know of a message without reading it. The numbers are stored and hashed.
enum class Role : uint8_t {
  kOther,
  kUser,    // Starts a turn. A tool result sent under the user's role is not one.
  kSystem,  // Instructions.
};

// The role of text that was fetched for one turn.
inline constexpr std::string_view kRetrievedRole = "retrieved";

// The object that has the content: the message itself, unless LangChain has wrapped it.
json::View body_of(json::View message);
// Its role, folded and without padding, or its type where it has none, as in LangChain and Codex.
std::string speaker_of(json::View message);

// Whether a message has a tool's result among its blocks.
bool holds_result(json::View message);

Role role_of(json::View message);

// The known role that this message's seems to be a misspelling of.
std::optional<std::string_view> role_meant_by(json::View message);

// Takes what `speaker_of` returns.
bool is_models_role(std::string_view role);
bool is_from_model(json::View message);

// The same for every shape: "system", "user", "assistant", "tool", or a role that is none of those.
std::string common_role_of(json::View message);
// The participant's or the tool's name. May be empty.
std::string name_in(json::View message);

// In OpenAI's shape.
std::string plain_message(std::string_view role, std::string_view text);

}  // namespace ctxvc::messages
