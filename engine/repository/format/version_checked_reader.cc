#include "engine/repository/format/version_checked_reader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/objects/concurrent_change.h"

namespace ctxvc {

void VersionCheckedReader::check(const std::optional<std::string>& header) {
  if (header && Header::decode(*header).version.only_grew_since(*known_)) return;
  has_failed_ = true;
  throw ConcurrentChange();
}

void VersionCheckedReader::check_after(const std::function<void()>& read) {
  if (!known_) return read();
  const std::string key = keys::of(context_, keys::Row::kHeader);
  try {
    read();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kUnavailable) {
      has_failed_ = true;
    } else {
      check(store_.get(key));
    }
    throw;
  }
  // Set the flag first, so that it stays set if reading the header throws.
  const bool had_failed = std::exchange(has_failed_, true);
  check(store_.get(key));
  has_failed_ = had_failed;
}

// The header comes in the same read as the row, which saves a round trip.
std::optional<std::string> VersionCheckedReader::get(std::string_view key) {
  const std::string header_key = keys::of(context_, keys::Row::kHeader);
  if (!known_ || key == header_key) return store_.get(key);
  std::array wanted = {std::string(key), header_key};
  std::ranges::sort(wanted);
  std::optional<std::string> row;
  std::optional<std::string> header;
  store_.get_many(wanted, [&](std::string_view found, std::string_view value) {
    (found == key ? row : header) = value;
    return true;
  });
  check(header);
  return row;
}

void VersionCheckedReader::get_many(std::span<const std::string> keys, const Visitor& visit) {
  if (!keys.empty()) check_after([&] { store_.get_many(keys, visit); });
}

void VersionCheckedReader::scan(const storage::Range& range, const Visitor& visit) {
  check_after([&] { store_.scan(range, visit); });
}

}  // namespace ctxvc
