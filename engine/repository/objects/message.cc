#include "engine/repository/objects/message.h"

#include "base/bytes.h"
#include "base/text.h"

namespace ctxvc {

std::string hex(MessageId id) { return fmt::format("{:016x}", raw(id)); }

std::optional<MessageId> parse_message_id(std::string_view text) {
  const auto bytes = text.size() == 2 * sizeof(MessageId) ? from_hex(text) : std::nullopt;
  if (!bytes) return std::nullopt;
  return MessageId{Decoder(*bytes).fixed()};
}

}  // namespace ctxvc
