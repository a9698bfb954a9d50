#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// The record framing of RocksDB's write-ahead log and manifest. RocksDB mistakes a damaged length
// or type for the end of the file, and silently drops all that follows. So we check these files
// before RocksDB opens them.
namespace ctxvc::storage {

struct LogContent {
  struct Hole {
    size_t offset;
    std::string bytes;  // The raw bytes of the damaged records.
  };

  std::vector<std::string> records;  // The intact records, both before and after any hole.
  std::vector<Hole> holes;  // The damaged regions. A torn last record doesn't count as one.
};

LogContent parse_log(std::string_view file);
std::string frame_log(std::span<const std::string> records);

// The names of the logs in a store's folder.
std::vector<std::string> logs_in(const std::string& folder);
// The name of the current manifest. Empty if CURRENT is missing or names no existing manifest.
std::string manifest_in(const std::string& folder);
// Throws kUnavailable if the file can't be read.
std::string read_whole(const std::string& path);

// Whether the manifest, whose `records` are given, has been truncated. That shows as files that are
// newer than its last record. A crash can't cause this, because a log is deleted only after the
// table that replaces it is recorded in the manifest.
bool has_lost_its_end(const std::string& folder, std::span<const std::string> records);

// Throws kDamaged if a log or the manifest has a hole, if the manifest has been truncated, or if
// there are tables and no manifest.
void require_whole_logs(const std::string& folder);

}  // namespace ctxvc::storage
