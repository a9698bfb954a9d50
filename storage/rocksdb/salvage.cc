#include "storage/rocksdb/salvage.h"

#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "storage/rocksdb/cursor.h"
#include "storage/rocksdb/log_format.h"
#include "storage/rocksdb/rocks_options.h"

namespace ctxvc::storage {
namespace {

namespace fs = std::filesystem;

constexpr size_t kKeyBytesMax = 64;

std::string after_all_keys() { return std::string(kKeyBytesMax, '\xFF'); }

// Finds the first key after `bad` from which rows can be read again, by a binary search that treats
// keys as numbers. It sets bits from the lowest upwards until a seek succeeds. It then flips each
// of those bits, from the highest downwards, and keeps the flip if the seek still succeeds.
std::string end_of_gap(Cursor& rows, std::string bad) {
  bad.resize(kKeyBytesMax);
  const auto works = [&](const std::string& key) {
    if (key <= bad) return false;
    rows.seek(key);
    return rows.status().ok();
  };
  std::string good = bad;
  const auto byte_of = [&](size_t bit) -> char& { return good[kKeyBytesMax - 1 - bit / 8]; };
  const auto mask_of = [](size_t bit) { return static_cast<char>(1 << bit % 8); };
  size_t bits = 0;
  for (; bits < 8 * kKeyBytesMax && !works(good); ++bits) byte_of(bits) |= mask_of(bits);
  if (!works(good)) return after_all_keys();
  while (bits-- > 0) {
    byte_of(bits) ^= mask_of(bits);
    if (!works(good)) byte_of(bits) ^= mask_of(bits);
  }
  return good;
}

// Visits what can be read of a range, and returns the parts that can't.
template <typename Visit>
std::vector<Range> read_around_damage(Cursor rows, Range rest, Visit visit) {
  std::vector<Range> gaps;
  while (rest.first < rest.end) {
    for (rows.seek(rest.first); rows.valid() && rows.key() < rest.end; rows.next()) {
      visit(rows.key(), rows.value());
      rest.first.assign(rows.key()).push_back('\0');
    }
    if (rows.status().ok()) break;
    rest.first =
        gaps.emplace_back(Range{rest.first, std::min(end_of_gap(rows, rest.first), rest.end)}).end;
  }
  return gaps;
}

class Salvager {
 public:
  Salvager(std::string folder, std::string scratch, Store& into)
      : folder_(std::move(folder)), scratch_(std::move(scratch)), into_(into) {
    fs::remove_all(scratch_);
    fs::create_directory(scratch_);
    options_.create_if_missing = false;
    options_.disable_auto_compactions = true;
    // These options make a table that can't be opened fail only the reads that need it.
    options_.paranoid_checks = false;
    options_.max_open_files = 512;
    options_.skip_stats_update_on_db_open = true;
  }
  ~Salvager() {
    db_.reset();
    std::error_code ignored;
    fs::remove_all(scratch_, ignored);
  }

  Salvaged run() {
    link_tables();
    copy_logs();
    open();
    copy_rows();
    std::ignore = into_.write(batch_);
    return std::move(result_);
  }

 private:
  // Table files are immutable, so a hard link is as safe as a copy.
  void link_tables() {
    for (const auto& file : fs::directory_iterator(folder_)) {
      if (file.path().extension() != ".sst") continue;
      fs::create_hard_link(file, scratch_ / file.path().filename());
      rocksdb::SstFileReader table(options_);
      rocksdb::Status status = table.Open(file.path());
      if (status.ok()) status = table.VerifyChecksum();
      if (!status.ok()) damaged_tables_.insert(file.path().filename());
    }
  }

  void copy_logs() {
    for (const std::string& name : logs_in(folder_)) {
      LogContent content = parse_log(read_whole(folder_ / name));
      for (LogContent::Hole& hole : content.holes) {
        result_.findings.push_back(fmt::format("{}: {} bytes of writes from byte {} can't be read",
                                               name, hole.bytes.size(), hole.offset));
        result_.lost_batches.push_back(std::move(hole.bytes));
      }
      check(rocksdb::WriteStringToFile(options_.env, frame_log(content.records), scratch_ / name),
            "copy");
    }
  }

  void open() {
    const std::string manifest = manifest_in(folder_);
    const std::string bytes = manifest.empty() ? "" : read_whole(folder_ / manifest);
    const LogContent content = parse_log(bytes);
    // A crash can tear the manifest's last record. So can a bad copy of the folder, and the
    // manifest then lacks the newest tables. So a torn manifest is rebuilt if the tables allow it.
    const bool is_torn = frame_log(content.records).size() != bytes.size();
    if (!content.records.empty() && content.holes.empty() &&
        !has_lost_its_end(folder_, content.records) && !(is_torn && damaged_tables_.empty())) {
      fs::copy_file(folder_ / manifest, scratch_ / manifest);
      fs::copy_file(folder_ / "CURRENT", scratch_ / "CURRENT");
    } else if (damaged_tables_.empty()) {
      // With intact tables, RepairDB skips nothing, and their sequence numbers order the rows.
      result_.findings.emplace_back("the manifest is damaged, and was rebuilt from the tables");
      check(rocksdb::RepairDB(scratch_, options_), "rebuild");
    } else {
      fail(ErrorCode::kDamaged,
           "both the manifest and {} are damaged, so a repair could bring erased data back; "
           "restore a backup",
           *damaged_tables_.begin());
    }
    rocksdb::DB* db = nullptr;
    check(rocksdb::DB::Open(options_, scratch_, &db), "open a copy of");
    db_.reset(db);
  }

  // A scan of the database can't read any key in a damaged block's range, not even from other
  // files. A point lookup gets past the block whenever the table's Bloom filter rules the key out.
  // So each file is scanned only to list its keys, and each key's current value is looked up in the
  // database.
  void copy_rows() {
    std::vector<rocksdb::LiveFileMetaData> files;
    db_->GetLiveFilesMetaData(&files);
    std::ranges::sort(files, {}, [](const auto& file) {
      return std::pair(-file.level, file.largest_seqno);  // Oldest first.
    });
    for (const auto& file : files) {
      const Range span{file.smallestkey, file.largestkey + '\0'};
      std::vector<Range> gaps = {span};
      rocksdb::SstFileReader table(options_);
      if (table.Open(scratch_ / file.relative_filename).ok()) {
        gaps = read_around_damage(Cursor(table.NewIterator({})), span,
                                  [&](auto key, auto value) { look_up(key, value); });
      }
      if (gaps.empty() && !damaged_tables_.contains(file.relative_filename)) continue;
      result_.findings.push_back(file.relative_filename + ": not all of it can be read");
      result_.gaps.insert(result_.gaps.end(), gaps.begin(), gaps.end());
    }
  }

  void look_up(std::string_view key, std::string_view value_in_file) {
    std::string value;
    const rocksdb::Status status = db_->Get({}, key, &value);
    if (status.IsNotFound()) return;
    if (!status.ok()) result_.doubtful.emplace(key);
    keep(key, status.ok() ? value : value_in_file);
  }

  void keep(std::string_view key, std::string_view value) {
    batch_.put(std::string(key), std::string(value));
    batch_bytes_ += key.size() + value.size();
    if (batch_bytes_ < limits::kMiB) return;
    std::ignore = into_.write(std::exchange(batch_, {}));
    batch_bytes_ = 0;
  }

  const fs::path folder_;
  const fs::path scratch_;
  Store& into_;
  rocksdb::Options options_ = tuned_options(16 * limits::kMiB);
  std::unique_ptr<rocksdb::DB> db_;
  std::set<std::string> damaged_tables_;
  Batch batch_;
  size_t batch_bytes_ = 0;
  Salvaged result_;
};

}  // namespace

bool Salvaged::has_gap_in(const Range& range) const {
  return std::ranges::any_of(
      gaps, [&](const Range& gap) { return gap.first < range.end && range.first < gap.end; });
}

Salvaged salvage(const std::string& folder, const std::string& scratch, Store& into) {
  return Salvager(folder, scratch, into).run();
}

}  // namespace ctxvc::storage
