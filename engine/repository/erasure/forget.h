#pragma once

#include "engine/repository/erasure/affected_values.h"
#include "engine/repository/repository.h"

namespace ctxvc {

inline constexpr Duration kDefaultGrace = std::chrono::hours(24);

struct ForgetRequest {
  std::string_view context;
  std::string_view prefix;  // Instead of `context`.
  // Exactly one of these three.
  std::string_view key;
  std::string_view text;
  bool everything = false;

  std::string_view reason;
  std::string_view author;
  Duration grace = kDefaultGrace;  // Zero: return once the bytes have been purged.
  bool dry_run = false;
  privacy::Bounds bounds = privacy::Bounds::kWholeWords;
};

// What, when, why and by whom. It holds nothing of what was forgotten.
struct Receipt {
  enum class Status { kPlanned, kHidden, kErasing, kErased, kRestored };

  std::string context;
  std::string prefix;  // If the `forget` was of one.
  Serial id{};
  Erasure::Scope scope;
  Status status;
  std::string key;
  std::string reason;
  std::string author;
  Time requested_at;
  Time erase_at;
  Time settled_at = kNever;
  uint64_t values_removed = 0;
  uint64_t values_redacted = 0;
  uint64_t backups_behind = 0;  // Folders whose ledgers have yet to hear of it.
  bool reaches_files = true;    // A shared store can remove rows, but its files are not ours.
};

Receipt receipt_of(Context& context, const Erasure& erasure);

struct Forgotten {
  uint64_t contexts = 0;                                     // In how many something was found.
  std::vector<std::pair<Receipt, AffectedValues>> receipts;  // The first page of them.
  uint64_t short_values = 0;
  uint64_t backups_behind = 0;  // Folders whose ledgers could not be told.
  uint64_t trimmed = 0;  // Contexts that may have had more versions of the key than they know.
};

Forgotten forget(Repository& repository, const ForgetRequest& request);

// Call this once the backups' ledgers have been told.
void count_backups_behind(Repository& repository, Forgotten& forgotten);

struct UnforgetRequest {
  std::string_view context;
  std::string_view key;
  Serial receipt{};         // In `context`, instead of a key.
  std::string_view prefix;  // If given, the `forget` is undone in every context under it.
};

// Undoes the erasures in their grace period that have this key, or else this receipt. Empty if
// there are none.
std::vector<Receipt> unforget(Repository& repository, const UnforgetRequest& request);

}  // namespace ctxvc
