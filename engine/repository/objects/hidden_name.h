#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "engine/repository/objects/ids.h"

// While a pending erasure hides a whole context, the context has a name that is not UTF-8. So no
// caller can give that name, and its own is free for a new context.
namespace ctxvc {

inline constexpr std::string_view kHiddenPrefix = "\xFF/";

// Whether a lookup finds such contexts.
enum class Hidden : uint8_t { kSkip, kInclude };

inline bool is_hidden_name(std::string_view name) { return name.starts_with(kHiddenPrefix); }

inline std::string hidden_name(std::string_view name, const ContextId& id) {
  return std::string(kHiddenPrefix).append(name).append("/").append(id.hex());
}

// The name that the context had before it was hidden, or any other name as it is.
inline std::string_view own_name(std::string_view name) {
  if (!is_hidden_name(name)) return name;
  return name.substr(kHiddenPrefix.size(), name.rfind('/') - kHiddenPrefix.size());
}

// The name for an answer.
inline std::string shown_name(std::string_view name) {
  return std::string(is_hidden_name(name) ? kForgotten : name);
}

}  // namespace ctxvc
