#pragma once

#include <span>

#include "base/yaml.h"
#include "engine/context/policy/policy.h"

namespace ctxvc::policy {

struct Reader;

// A top-level section that a module adds. It is read after the built-in ones, even if its key has
// no value.
struct Section {
  std::string_view key;
  void (*read)(Reader&, const yaml::Node&);
};

// Throws kInvalid with the line of the first mistake. `name` is what messages call the text.
Policy parse(std::string_view yaml, const std::string& name, std::span<const Section> added = {});

}  // namespace ctxvc::policy
