#pragma once

#include <string_view>

namespace ctxvc {

// Whether `prefix` is a run of whole segments at the start of `name`. Empty covers everything.
inline bool covers(std::string_view prefix, std::string_view name) {
  return name.starts_with(prefix) && (prefix.empty() || prefix.ends_with('/') ||
                                      name.size() == prefix.size() || name[prefix.size()] == '/');
}

// The name without its last segment. Empty if it has only one.
inline std::string_view folder_of(std::string_view name) {
  const size_t slash = name.rfind('/');
  return name.substr(0, slash == name.npos ? 0 : slash);
}

}  // namespace ctxvc
