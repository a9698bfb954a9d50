#include "tests/support/modules.h"

#include <filesystem>

namespace ctxvc::testing {

bool has_module(std::string_view name) {
  return std::filesystem::is_directory(std::filesystem::path(CTXVC_MODULES) / name);
}

}  // namespace ctxvc::testing
