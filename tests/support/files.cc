#include "tests/support/files.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/error.h"

namespace ctxvc::testing {

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "ctxvc-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) fail(ErrorCode::kFailed, "can't create {}", path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::write(std::string_view name, std::string_view content) const {
  std::ofstream(*this / name, std::ios::binary) << content;
  return *this / name;
}

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) fail(ErrorCode::kFailed, "can't read {}", path);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

std::optional<std::string> real_data(std::string_view name) {
  const char* folder = std::getenv("CTXVC_DATA");
  if (folder == nullptr) return std::nullopt;
  auto path = std::filesystem::path(folder) / name;
  if (!std::filesystem::exists(path)) return std::nullopt;
  return path;
}

}  // namespace ctxvc::testing
