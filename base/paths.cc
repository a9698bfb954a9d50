#include "base/paths.h"

#include <cstdlib>
#include <filesystem>

#include "base/error.h"

namespace ctxvc {
namespace {

std::string xdg_folder(const char* variable, const char* under_home) {
  // The XDG specification says to ignore a relative path.
  if (const char* folder = std::getenv(variable); folder != nullptr && folder[0] == '/') {
    return folder;
  }
  const char* home = std::getenv("HOME");
  if (home == nullptr || home[0] == '\0') {
    refuse("can't find the default store: set HOME or {}", variable);
  }
  return fmt::format("{}/{}", home, under_home);
}

}  // namespace

std::string default_data_folder() { return xdg_folder("XDG_DATA_HOME", ".local/share") + "/ctxvc"; }

std::string default_config_file() {
  return xdg_folder("XDG_CONFIG_HOME", ".config") + "/ctxvc/config.yaml";
}

std::string socket_in(const std::string& data_folder) { return data_folder + "/ctxvc.sock"; }

std::string default_vocabulary_path() {
  // Ignore errors, so that the daemon still starts. A bad path is reported when the file is needed.
  std::error_code ignored;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  return program.parent_path().parent_path() / "share/ctxvc/o200k_base.tiktoken";
}

}  // namespace ctxvc
