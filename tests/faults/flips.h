#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

namespace ctxvc::testing {

// It doesn't compress, so it shows in a table file as it is.
inline std::string noise(std::mt19937_64& dice, size_t size) {
  std::string text(size, '\0');
  for (char& byte : text) byte = static_cast<char>(dice());
  return text;
}

// The paths in `folder` whose names hold `part`, in order.
inline std::vector<std::string> files_named(const std::string& folder, std::string_view part) {
  std::vector<std::string> paths;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().filename().string().find(part) != std::string::npos)
      paths.push_back(file.path());
  }
  std::ranges::sort(paths);
  return paths;
}

inline void flip(const std::string& path, size_t offset, unsigned mask = 0x10) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const int byte = file.seekg(static_cast<std::streamoff>(offset)).get();
  file.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(byte ^ mask));
}

// Of an open store, this is what a kill would leave.
inline void copy_folder(const std::string& from, const std::string& to) {
  std::filesystem::remove_all(to);
  std::filesystem::copy(from, to);
}

}  // namespace ctxvc::testing
