#include "storage/rocksdb/compaction.h"

#include <algorithm>
#include <charconv>
#include <climits>
#include <map>
#include <set>
#include <thread>

#include "base/error.h"
#include "base/limits.h"
#include "storage/rocksdb/rocks_options.h"

namespace ctxvc::storage {
namespace {

constexpr auto kLookAgainAfter = std::chrono::milliseconds(20);
constexpr auto kDeadFilePatience = std::chrono::minutes(1);

std::vector<rocksdb::LiveFileMetaData> live_tables(rocksdb::DB& db) {
  std::vector<rocksdb::LiveFileMetaData> tables;
  db.GetLiveFilesMetaData(&tables);
  return tables;
}

// The names of the logs that have been flushed and of the table files that aren't live. The latter
// include files that are still being written.
std::set<std::string> dead_files(rocksdb::DB& db) {
  uint64_t first_live_log = 0;
  db.GetIntProperty(rocksdb::DB::Properties::kMinLogNumberToKeep, &first_live_log);
  std::vector<std::string> names;
  check(db.GetEnv()->GetChildren(db.GetName(), &names), "clean");
  std::set<std::string> dead;
  for (const std::string& name : names) {
    uint64_t number = 0;
    const std::string_view kind =
        std::from_chars(name.data(), name.data() + name.size(), number).ptr;
    if (kind.size() == name.size()) continue;
    if (kind == ".sst" || (kind == ".log" && number < first_live_log)) dead.insert(name);
  }
  for (const auto& table : live_tables(db)) dead.erase(table.relative_filename);
  return dead;
}

// Joins ranges whose gap is smaller than a file, so that one file is not rewritten for each range.
std::vector<Range> joined_by_file(rocksdb::DB& db, std::span<const Range> ranges) {
  std::vector<Range> sorted(ranges.begin(), ranges.end());
  std::ranges::sort(sorted, {}, &Range::first);
  std::vector<Range> joined;
  for (Range& range : sorted) {
    uint64_t gap_bytes = 0;
    if (!joined.empty() && joined.back().end < range.first) {
      const rocksdb::Range gap(joined.back().end, range.first);
      check(db.GetApproximateSizes(&gap, 1, &gap_bytes), "measure");
    }
    if (joined.empty() || gap_bytes > 4 * limits::kMiB) {
      joined.push_back(std::move(range));
    } else {
      joined.back().end = std::max(joined.back().end, range.end);
    }
  }
  return joined;
}

// Compacts one range down through the levels, until its old rows have met the tombstones or newer
// rows that replace them.
//
// RocksDB 7.8 decides at the outset how deep `CompactRange` goes. If a background compaction then
// moves the old rows deeper, `CompactRange` stops above them and still reports success.
class Descent {
 public:
  Descent(rocksdb::DB& db, const Range& range, rocksdb::SequenceNumber flushed)
      : db_(db), range_(range), flushed_(flushed) {}

  rocksdb::Status run() const {
    outwait_compactions();
    rocksdb::CompactRangeOptions options;
    // A table file written from now on holds no erased rows, so it needn't be rewritten twice.
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    options.exclusive_manual_compaction = false;
    const rocksdb::Slice first = range_.first;
    const rocksdb::Slice end = range_.end;
    // Rows escape a pass only by moving down a level, so the number of levels bounds the retries.
    for (int passes = db_.NumberLevels(); passes > 0; --passes) {
      const Places before = places();
      rocksdb::Status status = db_.CompactRange(options, &first, &end);
      if (!status.ok() || !may_have_got_away(before, places())) return status;
    }
    return rocksdb::Status::OK();
  }

 private:
  struct Place {
    int level;
    bool is_being_compacted;
  };
  using Places = std::map<uint64_t, Place>;  // By the table's file number.

  // Where the tables are that may hold rows of the range from before the flush.
  Places places() const {
    Places places;
    for (const rocksdb::LiveFileMetaData& table : live_tables(db_)) {
      if (table.smallest_seqno <= flushed_ && table.smallestkey <= range_.end &&
          table.largestkey >= range_.first) {
        places[table.file_number] = {table.level, table.being_compacted};
      }
    }
    return places;
  }

  // Waits for the compactions that are already running on those tables. They may be keeping erased
  // rows for a snapshot that has since been closed.
  void outwait_compactions() const {
    for (Places busy = places();; std::this_thread::sleep_for(kLookAgainAfter)) {
      const Places now = places();
      std::erase_if(busy, [&](const auto& table) {
        return !now.contains(table.first) || !now.at(table.first).is_being_compacted;
      });
      if (busy.empty()) return;
    }
  }

  // Whether a background compaction may have moved rows out of the pass's way. An undisturbed pass
  // puts all its new tables on one level, and leaves the tables below that level where they were.
  static bool may_have_got_away(const Places& before, const Places& after) {
    int top = INT_MAX;
    for (const auto& [number, place] : after) top = std::min(top, place.level);
    return std::ranges::any_of(after, [&](const auto& table) {
      const auto earlier = before.find(table.first);
      return table.second.level != (earlier != before.end() ? earlier->second.level : top);
    });
  }

  rocksdb::DB& db_;
  const Range& range_;
  rocksdb::SequenceNumber flushed_;
};

}  // namespace

void compact_ranges(rocksdb::DB& db, PurgeFences& fences, std::span<const Range> ranges) {
  const rocksdb::SequenceNumber flushed = db.GetLatestSequenceNumber();
  const std::vector<Range> joined = joined_by_file(db, ranges);
  fences.put_around(joined);
  rocksdb::Status failure;
  for (const Range& range : joined) {
    const rocksdb::Status status = Descent(db, range, flushed).run();
    if (failure.ok()) failure = status;
  }
  fences.put_around({});
  check(failure, "compact");
}

void remove_dead_files(rocksdb::DB& db) {
  const auto deadline = std::chrono::steady_clock::now() + kDeadFilePatience;
  for (std::set<std::string> left = dead_files(db);;) {
    // This makes RocksDB look for files that nothing holds any more, and delete them.
    check(db.DisableFileDeletions(), "clean");
    check(db.EnableFileDeletions(false), "clean");
    const std::set<std::string> dead = dead_files(db);
    std::erase_if(left, [&](const std::string& name) { return !dead.contains(name); });
    if (left.empty()) return;
    if (std::chrono::steady_clock::now() > deadline) {
      fail(ErrorCode::kUnavailable, "the store's old file {} is in use or can't be deleted",
           *left.begin());
    }
    std::this_thread::sleep_for(kLookAgainAfter);
  }
}

}  // namespace ctxvc::storage
