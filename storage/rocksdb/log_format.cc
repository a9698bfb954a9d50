#include "storage/rocksdb/log_format.h"

#include <rocksdb/env.h>
#include <rocksdb/file_checksum.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <optional>
#include <utility>

#include "base/error.h"
#include "storage/rocksdb/rocks_options.h"

namespace ctxvc::storage {
namespace {

// A file is a series of blocks. Each holds fragments of records, laid out as checksum (4 bytes),
// length (2), type (1) and payload.
constexpr size_t kBlockBytes = 32768;
constexpr size_t kHeaderBytes = 7;
constexpr size_t kLengthAt = 4;
constexpr size_t kTypeAt = 6;
enum Type : char { kWhole = 1, kFirst, kMiddle, kLast };

uint32_t little_endian(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

uint32_t checksum_of(std::string_view type_and_payload) {
  const auto crc = rocksdb::GetFileChecksumGenCrc32cFactory()->CreateFileChecksumGenerator({});
  crc->Update(type_and_payload.data(), type_and_payload.size());
  crc->Finalize();
  std::string bytes = crc->GetChecksum();
  std::ranges::reverse(bytes);
  constexpr uint32_t kMask = 0xa282ead8;
  return std::rotr(little_endian(bytes), 15) + kMask;
}

size_t left_in_block(size_t offset) { return kBlockBytes - offset % kBlockBytes; }
size_t stated_length(std::string_view rest) { return little_endian(rest.substr(kLengthAt, 2)); }
bool has_known_type(std::string_view rest) {
  return rest[kTypeAt] >= kWhole && rest[kTypeAt] <= kLast;
}

// Whether a fragment with a payload of `length` matches its checksum. `rest` runs from the
// fragment's header to the end of its block.
bool checks_out(std::string_view rest, size_t length) {
  return kHeaderBytes + length <= rest.size() && has_known_type(rest) &&
         little_endian(rest.substr(0, kLengthAt)) == checksum_of(rest.substr(kTypeAt, 1 + length));
}

std::optional<std::string_view> payload_at(std::string_view file, size_t offset) {
  const std::string_view rest = file.substr(offset, left_in_block(offset));
  if (rest.size() < kHeaderBytes || !checks_out(rest, stated_length(rest))) return std::nullopt;
  return rest.substr(kHeaderBytes, stated_length(rest));
}

// Whether the bad fragment at `offset` could be a write that a crash cut short. If changing one
// byte of its length makes the checksum match, the fragment is complete and its length is damaged.
bool is_torn(std::string_view file, size_t offset) {
  const std::string_view rest = file.substr(offset);
  if (rest.size() < kHeaderBytes || rest.find_first_not_of('\0') == std::string_view::npos) {
    return true;
  }
  const size_t length = stated_length(rest);
  if (!has_known_type(rest) || kHeaderBytes + length <= rest.size() ||
      kHeaderBytes + length > left_in_block(offset)) {
    return false;
  }
  for (size_t byte = 0; byte <= 0xFF; ++byte) {
    if (checks_out(rest, (length & 0xFF00) | byte) || checks_out(rest, (length & 0xFF) | byte << 8))
      return false;
  }
  return true;
}

std::vector<std::string> files_in(const std::string& folder, std::string_view extension) {
  std::vector<std::string> names;
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(folder, missing)) {
    if (file.path().extension() == extension) names.push_back(file.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

struct FileNumbers {
  std::optional<uint64_t> log;  // Set by a flush: earlier logs are no longer needed.
  uint64_t next = 0;  // The next file number. No file had this number or a greater one yet.
};

// Reads the file numbers from a record of the manifest (a version edit). An edit is a series of
// tags with their values, and these tags come before the ones that describe its files.
FileNumbers file_numbers_in(std::string_view edit) {
  enum Tag { kLogNumber = 2, kNextFileNumber = 3, kPrevLogNumber = 9 };
  const auto varint = [&] {
    uint64_t number = 0;
    for (int shift = 0; !edit.empty() && shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(edit.front());
      edit.remove_prefix(1);
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return number;
  };
  FileNumbers numbers;
  uint64_t tag = varint();
  for (; tag == kLogNumber || tag == kPrevLogNumber; tag = varint()) {
    if (const uint64_t number = varint(); tag == kLogNumber) numbers.log = number;
  }
  if (tag == kNextFileNumber) numbers.next = varint();
  return numbers;
}

}  // namespace

LogContent parse_log(std::string_view file) {
  LogContent content;
  std::string record;
  size_t record_at = 0;
  bool in_hole = false;
  const auto close_hole = [&](size_t end) {
    if (!std::exchange(in_hole, false)) return;
    content.holes.push_back({record_at, std::string(file.substr(record_at, end - record_at))});
  };
  for (size_t offset = 0; offset < file.size();) {
    if (left_in_block(offset) < kHeaderBytes) {
      offset += left_in_block(offset);
      continue;
    }
    const auto payload = payload_at(file, offset);
    if (!payload) {
      if (!in_hole && is_torn(file, offset)) break;
      in_hole = true;
      ++offset;
      continue;
    }
    const char type = file[offset + kTypeAt];
    const bool starts = type == kWhole || type == kFirst;
    if (starts) {
      close_hole(offset);
      record.clear();
      record_at = offset;
    }
    offset += kHeaderBytes + payload->size();
    if (in_hole) continue;
    record += *payload;
    if (type == kWhole || type == kLast) {
      content.records.push_back(std::exchange(record, {}));
      record_at = offset;
    }
  }
  close_hole(file.size());
  return content;
}

std::string frame_log(std::span<const std::string> records) {
  std::string file;
  const auto put = [&](uint32_t value, size_t bytes) {
    for (; bytes-- > 0; value >>= 8) file += static_cast<char>(value);
  };
  for (std::string_view rest : records) {
    for (bool is_first = true; is_first || !rest.empty(); is_first = false) {
      if (left_in_block(file.size()) < kHeaderBytes) file.append(left_in_block(file.size()), '\0');
      const std::string_view payload = rest.substr(0, left_in_block(file.size()) - kHeaderBytes);
      rest.remove_prefix(payload.size());
      const Type type = rest.empty() ? (is_first ? kWhole : kLast) : (is_first ? kFirst : kMiddle);
      const std::string covered = std::string(1, type).append(payload);
      put(checksum_of(covered), 4);
      put(payload.size(), 2);
      file += covered;
    }
  }
  return file;
}

std::vector<std::string> logs_in(const std::string& folder) { return files_in(folder, ".log"); }

std::string manifest_in(const std::string& folder) {
  if (!std::filesystem::exists(folder + "/CURRENT")) return "";
  std::string name = read_whole(folder + "/CURRENT");
  if (!name.starts_with("MANIFEST-") || !name.ends_with('\n')) return "";
  name.pop_back();
  return std::filesystem::exists(folder + "/" + name) ? name : "";
}

std::string read_whole(const std::string& path) {
  std::string bytes;
  check(rocksdb::ReadFileToString(rocksdb::Env::Default(), path, &bytes), "read");
  return bytes;
}

bool has_lost_its_end(const std::string& folder, std::span<const std::string> records) {
  uint64_t next = 0;
  uint64_t next_at_last_flush = 0;
  // True after an edit that names a log but no next file number, as a manifest's opening edit does.
  bool is_flush_undated = false;
  for (const std::string& record : records) {
    const FileNumbers numbers = file_numbers_in(record);
    next = std::max(next, numbers.next);
    if (numbers.log || is_flush_undated) {
      next_at_last_flush = next;
      is_flush_undated = numbers.next == 0;
    }
  }
  const auto is_from = [](uint64_t first) {
    return [first](const std::string& name) {
      return std::strtoull(name.c_str(), nullptr, 10) >= first;
    };
  };
  // A compaction's edit may come between the start of a flush and the flush's own edit. So a lost
  // table may have a number below `next`.
  const std::vector<std::string> logs = logs_in(folder);
  return std::ranges::any_of(files_in(folder, ".sst"),
                             is_from(logs.empty() ? next : next_at_last_flush)) &&
         std::ranges::all_of(logs, is_from(next_at_last_flush));
}

void require_whole_logs(const std::string& folder) {
  std::vector<std::string> names = logs_in(folder);
  if (std::string manifest = manifest_in(folder); !manifest.empty()) {
    names.push_back(std::move(manifest));
  } else if (!names.empty() || !files_in(folder, ".sst").empty()) {
    report_damage(folder + "/CURRENT names no manifest");
  }
  for (const std::string& name : names) {
    const std::string path = std::filesystem::path(folder) / name;
    const LogContent content = parse_log(read_whole(path));
    if (!content.holes.empty()) {
      report_damage(fmt::format("the record at byte {} of {}", content.holes[0].offset, path));
    }
    if (!name.ends_with(".log") && has_lost_its_end(folder, content.records)) {
      report_damage(path + " has lost its end");
    }
  }
}

}  // namespace ctxvc::storage
