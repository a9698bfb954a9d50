#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/repository/objects/erasure.h"
#include "storage/fwd.h"

// Erasures in a portable form, which any copy of a context can apply, even one that is older or has
// diverged.
namespace ctxvc {

// One `forget`. It names values by the salted digests that commit ids cover. It holds no value, so
// it has neither the text, the author nor the reason. `key` is a name, and may be left empty.
struct LedgerEntry {
  ErasureId id;
  Erasure::Scope scope = Erasure::Scope::kKey;
  Erasure::Status status = Erasure::Status::kHidden;
  std::string key;
  Time requested_at;
  Time erase_at;
  Time settled_at = kNever;
  std::set<Digest> whole;
  std::map<Digest, Cuts> partial;
  privacy::Bounds bounds = privacy::Bounds::kWholeWords;
  std::set<std::pair<Digest, uint64_t>> common_texts;  // As in `Erasure`.
  ErasedNames names;

  // Merges in a later copy of the same entry, which may no longer list some of the values.
  void update(const LedgerEntry& later);

  // The `Erasure` to store in a copy of the context that lacks this one. It lists no values yet.
  Erasure erasure(Serial serial) const;

  std::string encode() const;
  // Throws kDamaged unless `bytes` are one well-formed entry.
  static LedgerEntry decode(std::string_view bytes);
};

// All of a context's erasures, oldest first, whether hidden, restored or erased. The rows must not
// change during the call, so `reader` must be a snapshot, or the caller must hold the context's
// lock.
std::vector<LedgerEntry> read_ledger(storage::Reader& reader, const ContextId& context);

}  // namespace ctxvc
