#include "engine/repository/transfer/migration/mirror.h"

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/format/row_kinds.h"

namespace ctxvc::migration {
namespace {

using keys::owner_of;
using Rows = std::map<std::string, std::string>;

constexpr size_t kStretchBytes = 8 * limits::kMiB;
constexpr size_t kRowOverheadBytes = 128;  // So that a stretch of empty rows is bounded too.

bool travels(std::string_view key) {
  const std::optional<keys::TableKind> kind = keys::kind_of(keys::Table{key.at(0)});
  return !kind || kind->is_mirrored();
}

// Reads from the start of `range`, and moves its end back if there is more than a stretch.
Rows read_stretch(storage::Reader& store, storage::Range& range) {
  Rows rows;
  size_t bytes = 0;
  store.scan(storage::Range(range), [&](std::string_view key, std::string_view value) {
    if (travels(key)) rows.emplace_hint(rows.end(), key, value);
    bytes += key.size() + value.size() + kRowOverheadBytes;
    if (bytes < kStretchBytes) return true;
    range.end = std::string(key) + '\0';
    return false;
  });
  return rows;
}

}  // namespace

uint64_t for_each_difference(storage::Reader& source, storage::Reader& target,
                             const std::function<void(const storage::Batch&)>& take) {
  const storage::Range all = keys::under("");
  uint64_t compared = 0;
  for (storage::Range range = all; range.first != all.end; range = {range.end, all.end}) {
    Rows wanted = read_stretch(source, range);
    const Rows found = read_stretch(target, range);
    wanted.erase(wanted.lower_bound(range.end), wanted.end());
    compared += wanted.size();

    std::map<std::string, storage::Batch> batches;
    for (const auto& [key, value] : found) {
      if (!wanted.contains(key)) batches[owner_of(key, value)].erase(key);
    }
    for (auto& [key, value] : wanted) {
      if (const auto row = found.find(key); row != found.end() && row->second == value) continue;
      storage::Batch& batch = batches[owner_of(key, value)];
      batch.put(key, std::move(value));
    }
    for (auto& [owner, batch] : batches) {
      batch.owner = owner;
      take(batch);
    }
  }
  return compared;
}

}  // namespace ctxvc::migration
