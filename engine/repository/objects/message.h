#pragma once

#include <compare>
#include <optional>
#include <string>

#include "base/json_view.h"
#include "engine/repository/objects/ids.h"
#include "messages/speaker.h"

namespace ctxvc {

using messages::Role;

// Messages are ordered by position. One that is restored takes its old position again, and the
// id settles a tie.
struct MessageKey {
  uint64_t position;
  MessageId id;

  auto operator<=>(const MessageKey&) const = default;
};

struct Message {
  ValueId value;
  Role role;

  bool operator==(const Message&) const = default;
};

std::string hex(MessageId id);
std::optional<MessageId> parse_message_id(std::string_view text);

}  // namespace ctxvc
