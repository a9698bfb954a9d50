#pragma once

#include "engine/repository/history/context.h"

// When a conversation goes back and takes another way, its branch follows it, and what it has left
// stays on a branch of its own.
namespace ctxvc {

inline constexpr std::string_view kAbandonedPrefix = "abandoned-";

inline std::string next_abandoned_name(const Context& context) {
  for (size_t number = context.refs().size();; ++number) {
    std::string name = std::string(kAbandonedPrefix) + std::to_string(number);
    if (context.ref_table().find(name) == nullptr) return name;
  }
}

// `branch` is as it was before it went back. No draft may be open.
inline void keep_as_abandoned(Context& context, Ref branch, std::string name) {
  branch.serial = context.take_serial();
  branch.name = std::move(name);
  context.put_ref(std::move(branch));
}

}  // namespace ctxvc
