#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// The framing of RocksDB's write-ahead log and manifest. RocksDB takes a damaged length or type
// for the end of the file, and drops all that follows without a word, so we read them first.
namespace ctxvc::storage {

struct LogContent {
  struct Hole {
    size_t offset;
    std::string bytes;  // Of the records that were lost, as they were found.
  };

  std::vector<std::string> records;  // The whole ones, from both sides of a hole.
  std::vector<Hole> holes;           // A last record that was cut short is not one.
};

LogContent parse_log(std::string_view file);
std::string frame_log(std::span<const std::string> records);

// The names of the logs in a store's folder.
std::vector<std::string> logs_in(const std::string& folder);
// The name of the manifest that is in force. Empty if the folder doesn't say.
std::string manifest_in(const std::string& folder);
// Throws kUnavailable if the file can't be read.
std::string read_whole(const std::string& path);

// Whether the folder's files have moved on past the last of its manifest's `records`. After a
// crash they never have: a log is deleted only once the table that replaces it is recorded.
bool has_lost_its_end(const std::string& folder, std::span<const std::string> records);

// Throws kDamaged if a log or the manifest has a hole, if the manifest has lost its end, or if
// there are tables and no manifest.
void require_whole_logs(const std::string& folder);

}  // namespace ctxvc::storage
