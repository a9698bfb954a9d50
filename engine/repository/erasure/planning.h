#pragma once

#include "engine/repository/erasure/affected_values.h"
#include "engine/repository/repository.h"

// One `forget` in one context: what it would do, and its receipt.
namespace ctxvc {

// Says what was forgotten, when, why and by whom. It holds none of the forgotten text.
struct Receipt {
  enum class Status { kPlanned, kHidden, kErasing, kErased, kRestored };

  std::string context;
  std::string prefix;  // Set if the `forget` was of a prefix.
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
  uint64_t branches_renamed = 0;
  bool drops_context = false;
  uint64_t backups_behind = 0;  // How many backup folders' ledgers lack this erasure.
  bool is_in_database = false;  // Its server has a log and backups that the daemon can't reach.
  std::optional<ErasureId> certificate;  // Set if it is a part of a case.
};

Receipt receipt_of(Context& context, const Erasure& erasure);

// Fills in what `erasure` would remove for the target, and returns the rest of the findings.
AffectedValues plan_erasure(Repository& repository, Context& context, ForgetTarget target,
                            Erasure& erasure);

// Whether a backup or a copy may hold values of the context that the store no longer does.
bool may_have_lost_values(const Context& context);

// Hides what the erasure lists. If that is nothing, it still records the search, as long as a
// backup or a copy may hold values that it could not look at. It saves whatever the context's batch
// holds.
void begin_erasure(Transaction& transaction, Erasure& erasure, std::string_view author,
                   std::string reason);
// Undoes a pending erasure, and returns its receipt.
Receipt undo_erasure(Transaction& transaction, Serial serial);

std::string without_copies(std::string_view text, const privacy::Redactor& texts);
// Without what any detector finds.
std::string without_detections(std::string_view text);

}  // namespace ctxvc
