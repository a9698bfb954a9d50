#include "engine/repository/transfer/migration/migrate.h"

#include <atomic>

#include "base/text.h"
#include "engine/repository/format/format.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/transfer/migration/mirror.h"
#include "engine/repository/transfer/upgrade/upgrade.h"
#include "engine/repository/verification/verify.h"

namespace ctxvc::migration {
namespace {

using storage::Batch;
using storage::Range;

std::string version_key() { return keys::only_row_of(keys::Table::kFormat); }

[[noreturn]] void source_is_busy() {
  fail(ErrorCode::kUnavailable,
       "the source is being written to; stop every daemon that serves it, and run this again to "
       "go on from here");
}

// Hears of writes to rows that have been compared already, which no comparison can see.
class WriteDetector {
 public:
  explicit WriteDetector(storage::Store& source) : source_(source) {
    // No owner means only that the store can't be sure, as when it has just begun to listen.
    source_.listen([this](std::string_view owner) {
      if (!owner.empty()) heard_ = true;
    });
  }
  ~WriteDetector() { source_.listen(nullptr); }

  void require_quiet() const {
    if (heard_) source_is_busy();
  }

 private:
  storage::Store& source_;
  std::atomic<bool> heard_ = false;
};

// The target as it will read once it is finished, so that it can be verified before then.
class Preview final : public storage::Store {
 public:
  Preview(storage::Store& target, std::string version)
      : target_(target), version_(std::move(version)) {}

  std::optional<std::string> get(std::string_view key) override {
    if (key == keys::only_row_of(keys::Table::kMoveUnderWay)) return std::nullopt;
    return key == version_key() ? version_ : target_.get(key);
  }
  void get_many(std::span<const std::string> keys, const Visitor& visit) override {
    target_.get_many(keys, visit);
  }
  void scan(const Range& range, const Visitor& visit) override { target_.scan(range, visit); }
  void scan_names(std::string_view first, const Visitor& visit) override {
    target_.scan_names(first, visit);
  }
  size_t count_names() override { return target_.count_names(); }
  std::unique_ptr<Reader> snapshot() override {
    return std::make_unique<Preview>(target_, version_);
  }

  bool write(const Batch& /*batch*/) override { fail(ErrorCode::kFailed, "{}", *write_obstacle()); }
  std::optional<std::string> write_obstacle() override { return "the store is being verified"; }
  void sync() override {}
  bool is_synced() override { return true; }
  void purge(std::span<const Range> /*ranges*/) override {}
  uint64_t disk_bytes() override { return 0; }
  uint64_t disk_bytes(const Range& /*range*/) override { return 0; }

 private:
  storage::Store& target_;
  std::string version_;
};

void write_or_fail(storage::Store& target, const Batch& batch) {
  if (target.write(batch)) return;
  fail(ErrorCode::kFailed, "something else is writing to the target; stop it, or choose another");
}

enum class Holds { kNothing, kPart, kAll };

Holds what_target_holds(storage::Store& target, const std::string& version) {
  const auto finished = target.get(version_key());
  const auto unfinished = target.get(keys::only_row_of(keys::Table::kMoveUnderWay));
  if (finished == version) return Holds::kAll;
  if (!finished && unfinished == version) return Holds::kPart;
  if (target.has_any(keys::under(""))) {
    refuse("the target holds {}another store; choose an empty one", unfinished ? "part of " : "");
  }
  return Holds::kNothing;
}

void begin_move(storage::Store& target, const std::string& version) {
  Batch batch;
  batch.require(version_key(), std::nullopt);
  batch.require(keys::only_row_of(keys::Table::kMoveUnderWay), std::nullopt);
  batch.put(keys::only_row_of(keys::Table::kMoveUnderWay), version);
  write_or_fail(target, batch);
  target.sync();
}

void end_move(storage::Store& target, const std::string& version) {
  Batch batch;
  batch.require(version_key(), std::nullopt);
  batch.require(keys::only_row_of(keys::Table::kMoveUnderWay), version);
  batch.put(version_key(), version);
  batch.erase(keys::only_row_of(keys::Table::kMoveUnderWay));
  write_or_fail(target, batch);
  target.sync();
}

}  // namespace

Migrated migrate(storage::Store& source, storage::Store& target, const Clock& clock, Random& random,
                 const Options& options) {
  if (!source.get(version_key()))
    refuse("the source holds no whole store; check the direction of the move");
  // Upgrades an older format, and refuses a newer one, whose rows may have other owners.
  open_repository(source, clock, random);
  const std::optional<std::string> version = source.get(version_key());
  const WriteDetector writers(source);

  const Holds holds = what_target_holds(target, *version);
  Migrated moved{.resumed = holds != Holds::kNothing};
  if (holds == Holds::kNothing) begin_move(target, *version);
  if (holds != Holds::kAll) {
    for_each_difference(source, target, [&](const Batch& batch) {
      writers.require_quiet();
      write_or_fail(target, batch);
      moved.rows_written += batch.writes.size();
      if (options.on_progress) options.on_progress(moved.rows_written);
    });
    target.sync();
  }
  if (holds == Holds::kPart) {
    // An earlier run may have copied what the source has erased since. Another may then have
    // overwritten that and died, so all is purged, and not only what this run has changed.
    const Range all = keys::under("");
    target.purge({&all, 1});
  }

  moved.rows = for_each_difference(source, target, [&](const Batch&) {
    if (holds != Holds::kAll) source_is_busy();
    refuse(
        "the target holds a finished copy of this store that differs from the source, and may be "
        "the newer one; choose an empty target");
  });
  Preview preview(target, *version);
  const auto opened = open_repository(preview, clock, random);
  Repository& repository = *opened;
  const Verified verified = verify(repository, "");
  writers.require_quiet();
  if (!verified.damage.empty() && !options.with_damaged) {
    fail(ErrorCode::kDamaged,
         "the source has damage in context {} ({}); mend it and run this again, or take it as it "
         "is with `with_damaged`",
         in_quotes(verified.damage[0].context), verified.damage[0].problem);
  }
  if (holds != Holds::kAll) end_move(target, *version);

  moved.contexts = verified.contexts;
  moved.commits = verified.commits;
  moved.problems = verified.damage.size();
  return moved;
}

}  // namespace ctxvc::migration
