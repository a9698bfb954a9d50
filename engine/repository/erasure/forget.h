#pragma once

#include "engine/repository/erasure/planning.h"
#include "engine/repository/history/page.h"
#include "engine/repository/repository.h"

namespace ctxvc {

inline constexpr Duration kDefaultGrace = std::chrono::hours(24);

struct ForgetRequest {
  std::string_view context;
  std::string_view prefix;  // Instead of `context`.
  // Exactly one of `key`, `text`, `everything` and `attachment` must be given.
  std::string_view key;
  std::string_view text;
  bool everything = false;
  std::string_view attachment;  // Its id.

  std::string_view reason;
  std::string_view author;
  Duration grace = kDefaultGrace;  // If zero, `forget` returns once the bytes have been purged.
  bool dry_run = false;
  privacy::Bounds bounds = privacy::Bounds::kWholeWords;
};

struct Forgotten {
  uint64_t contexts = 0;  // In how many contexts something was found.
  // The receipts, as many as fit in one page.
  std::vector<std::pair<Receipt, AffectedValues>> receipts;
  uint64_t short_values = 0;
  uint64_t attachments_unsearched = 0;
  uint64_t backups_behind = 0;  // How many backup folders' ledgers could not be updated.
  // How many contexts may have had versions of the key that retention has since trimmed.
  uint64_t trimmed = 0;

  // Counts a context, and lists its receipt if the page has room.
  void add(Receipt receipt, AffectedValues affected);
  void sort_receipts();

 private:
  PageBudget budget_;
};

// Throws kInvalid if the text is too short to forget, or is not UTF-8.
void require_forgettable(std::string_view text);

Forgotten forget(Repository& repository, const ForgetRequest& request);

// Fills in `backups_behind` and the receipts' statuses. Call it after `backup::update_ledgers`.
void count_backups_behind(Repository& repository, Forgotten& forgotten);

struct UnforgetRequest {
  std::string_view context;
  std::string_view key;
  Serial receipt{};         // In `context`, instead of a key.
  std::string_view prefix;  // If given, the `forget` is undone in every context under it.
};

// Undoes the pending erasures that have this key, or else this receipt. Returns their receipts,
// which are empty if there are none.
std::vector<Receipt> unforget(Repository& repository, const UnforgetRequest& request);

}  // namespace ctxvc
