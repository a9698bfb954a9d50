#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/repository/objects/erasure.h"
#include "storage/fwd.h"

// Erasures in a form that any copy of a context can apply: an older one, or one that has diverged.
namespace ctxvc {

// One `forget`. It names values by the salted digests that commit ids cover, and holds no value:
// not the text, the author or the reason. `key` is a name, and may be left empty.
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

  // Takes in a later reading of the same erasure, which may have lost sight of some values.
  void update(const LedgerEntry& later);

  // Its row in a copy to which it is new, before any value is listed.
  Erasure erasure(Serial serial) const;

  std::string encode() const;
  // Throws kDamaged unless `bytes` are one well-formed entry.
  static LedgerEntry decode(std::string_view bytes);
};

// All of a context's erasures, oldest first: hidden, restored and erased. `reader` must not change
// meanwhile, so it is a snapshot, or the store while the context's lock is held.
std::vector<LedgerEntry> read_ledger(storage::Reader& reader, const ContextId& context);

}  // namespace ctxvc
