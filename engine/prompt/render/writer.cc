#include "engine/prompt/render/writer.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

namespace ctxvc::render {

std::string identifier(std::string_view text, size_t size_max) {
  std::string name(text.substr(0, size_max));
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '_');
  return name.empty() ? "call" : name;
}

std::string CallIds::for_call(std::string_view stored, size_t size_max) {
  const std::string wanted = identifier(stored, size_max);
  std::string id = wanted;
  while (!uses_.emplace(id, 1).second) {
    const std::string suffix = fmt::format("_{}", ++uses_[wanted]);
    id = wanted.substr(0, size_max - suffix.size()) + suffix;
  }
  return issued_.emplace_back(std::move(id));
}

}  // namespace ctxvc::render
