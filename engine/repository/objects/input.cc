#include "engine/repository/objects/input.h"

#include "base/error.h"
#include "base/json.h"
#include "base/json_view.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/repository/objects/message.h"

namespace ctxvc {
namespace {

void require_value_size(std::string_view text, std::string_view what) {
  if (text.size() <= limits::kValueBytesMax) return;
  refuse("{} has {} bytes, over the limit of {} MiB; keep it elsewhere and store a reference", what,
         text.size(), limits::kValueBytesMax / limits::kMiB);
}

}  // namespace

void require_name(std::string_view name, std::string_view what) {
  if (name.empty()) refuse("{} is empty; give any other text", what);
  require_optional_name(name, what);
}

void require_optional_name(std::string_view name, std::string_view what) {
  if (name.size() > limits::kNameBytesMax) {
    refuse("{}, {}, has {} bytes; shorten it to {}", what, in_quotes(name), name.size(),
           limits::kNameBytesMax);
  }
  require_text(name, what);
}

void require_text(std::string_view text, std::string_view what) {
  require_value_size(text, what);
  if (!is_utf8(text)) refuse("{}, {}, is not UTF-8; convert it first", what, in_quotes(text));
}

void require_duration(Duration duration, std::string_view what) {
  if (duration < Duration::zero() || duration > kDurationMax) {
    refuse("{} must be between zero and 1,000 years", what);
  }
}

std::string checked_json(std::string_view text, std::string_view what) {
  require_value_size(text, what);
  json::require_valid(text, what);
  return json::minify(text);
}

std::string checked_message(std::string_view text, std::string_view what) {
  std::string message = checked_json(text, what);
  if (const json::View view(message); !view.is_object()) {
    refuse(R"({} is {}; a message is an object, like {{"role": "user", "content": "Hello"}})", what,
           json::describe(view.type()));
  }
  if (const auto meant = messages::role_meant_by(json::View(message))) {
    refuse("{} has the role {}; did you mean '{}'?", what,
           in_quotes(messages::speaker_of(json::View(message))), *meant);
  }
  return message;
}

}  // namespace ctxvc
