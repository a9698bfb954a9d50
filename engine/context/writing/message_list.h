#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/context/writing/ruled_draft.h"

// For callers that give a whole list of messages, rather than the changes to it.
namespace ctxvc {

// One message of the list: a stored one, or else new bytes.
struct WantedMessage {
  ValueId value{};
  std::string bytes;
  // Its place in the request, if the caller has just sent it. A user's then starts a turn, and an
  // error names it by this.
  std::optional<size_t> place;
};

// Each returns the value that the draft has for each wanted message.
std::vector<ValueId> append_messages(RuledDraft& ruled, std::span<const WantedMessage> wanted);
// Makes the draft's messages the wanted ones, with few changes.
std::vector<ValueId> turn_messages_into(RuledDraft& ruled, std::span<const WantedMessage> wanted);

bool have_same_id(json::View one, json::View other);

}  // namespace ctxvc
