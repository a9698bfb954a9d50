#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "base/time.h"
#include "engine/repository/objects/ids.h"
#include "storage/fwd.h"

// A case is one request to forget a person, or a text in the whole store. Its record lies outside
// any context, so it outlives what it erased. Its id is that of its erasure in each context.
namespace ctxvc {

// How much a case removed and left, in one context or in all.
struct Tally {
  enum Item : uint8_t {
    kContextsRemoved,
    kContextsChanged,
    kMessages,
    kAttachments,
    kValuesRemoved,
    kValuesRedacted,
    kBranchesRenamed,
    // From here on, what was left.
    kContextsKept,
    kWrittenForPersonLeft,  // Messages and facts, in those contexts.
    kPersonalValuesLeft,
    kNamesLeft,
    kNearCopiesLeft,
    kAttachmentsUnsearched,
    kContextsDamaged,
    kItemCount,
  };

  std::array<uint64_t, kItemCount> counts{};

  uint64_t& operator[](Item item) { return counts.at(item); }
  uint64_t operator[](Item item) const { return counts.at(item); }
  Tally& operator+=(const Tally& other);
};

// It holds nothing by which a guess at the person or the text could be confirmed.
struct Case {
  enum class Status : uint8_t {
    kSearching,
    kHidden,
    kErasing,
    kRestoring,
    // The rest are final.
    kErased,
    kRestored,
    kInterrupted,  // The store is a restore of a backup from during the search.
  };

  ErasureId id;
  Status status = Status::kSearching;
  bool has_subject = false;
  bool has_prefix = false;
  bool had_namesakes = false;  // Another tenant had a person with the same id.
  bool was_interrupted = false;
  std::string tenant;  // Only a token whose prefix covers this may see or restore it.
  std::string number;  // The officer's own.
  std::string reason;
  std::string author;

  Time requested_at;
  Time erase_at;
  Time hidden_at = kNever;
  Time settled_at = kNever;
  // When the background task next takes it up. Whoever is working on it keeps this in the future.
  Time due = kNever;

  uint64_t contexts_in_scope = 0;
  uint64_t contexts_searched = 0;
  Tally tally;

  // These two are set once it is erased.
  std::vector<std::string> ledgers;  // The backup folders that have it.
  std::string log_position;          // As `Store::log_position`.

  bool is_final() const { return status >= Status::kErased; }
};

namespace cases {

// An id starts with its time, so cases are stored in order.
ErasureId new_id(Random& random, Time now);

std::optional<Case> find(storage::Reader& store, const ErasureId& id);
// Visits the cases after this one, oldest first, until `visit` returns false.
void for_each(storage::Reader& store, const std::optional<ErasureId>& after,
              const std::function<bool(const Case&)>& visit);
// The cases that are not final, with their `due` times.
std::vector<std::pair<ErasureId, Time>> list_open(storage::Reader& store);

// Writes `batch` with a compare-and-swap of the case. `before` is null for a new one.
[[nodiscard]] bool replace(storage::Store& store, Random& random, const Case* before,
                           const Case& after, storage::Batch& batch);

// Returns false if the case's search is over. Otherwise `batch` can be written only while it is
// not.
[[nodiscard]] bool require_searching(storage::Reader& store, storage::Batch& batch,
                                     const ErasureId& id);

// A part is what a case did in one context. It is written with that context's erasure, so a search
// that is repeated after a crash counts nothing twice.
void put_part(storage::Batch& batch, const ErasureId& id, const ContextId& context,
              const Tally& tally);
bool has_part(storage::Reader& store, const ErasureId& id, const ContextId& context);
std::map<ContextId, Tally> parts_of(storage::Reader& store, const ErasureId& id);

// A plan is the one row that holds what a case searches for. It lasts only as long as the search.
void put_plan(storage::Batch& batch, const ErasureId& id, std::string plan);
std::optional<std::string> plan_of(storage::Reader& store, const ErasureId& id);
// Its bytes stay in the store's files until `purge_pending`.
void erase_plan(storage::Batch& batch, const ErasureId& id);

// The rows of all cases but for their plans, for a backup's ledger.
using Rows = std::map<std::string, std::string>;
Rows all_rows(storage::Reader& store);
// Merges in the rows of a store or ledger that may be older or newer. Of each case, the one that
// has got further wins.
void merge(Rows& rows, const Rows& others);
bool is_case_row(std::string_view key);

}  // namespace cases
}  // namespace ctxvc
