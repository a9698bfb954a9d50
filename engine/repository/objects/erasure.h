#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "engine/repository/objects/cuts.h"
#include "engine/repository/objects/label.h"

namespace ctxvc {

// What an erasure does to a context besides its values.
struct ErasedNames {
  // A branch or tag, under its name without the text. The journal's entries get that name too.
  struct Rename {
    // Where another copy of the store finds the old name, and how long that is.
    Serial row{};
    bool is_in_journal = false;  // Otherwise `row` is a ref's.
    uint64_t old_size = 0;

    std::string name;
    std::string old_name;  // Kept only during the grace period, and in no ledger.
  };

  bool drops_context = false;
  std::vector<LabelId> labels;
  std::vector<Rename> renames;

  bool empty() const { return !drops_context && labels.empty() && renames.empty(); }
  void clear_old_names();

  // Encodes to nothing if it is empty, so it must come last in its row.
  void encode(Encoder& out) const;
  static ErasedNames decode(Decoder& in);
};

// The record of one `forget` in one context. It is the receipt, the list of values to erase, and
// afterwards the proof that `verify` checks erased values against. It says where the text was. Once
// it is final, it holds neither the text nor an unsalted hash of it.
struct Erasure {
  enum class Scope : uint8_t { kKey, kText, kContext, kAttachment };
  enum class Status : uint8_t { kHidden, kRestored, kErased };

  // What is left of a value that was erased in part.
  struct Remainder {
    ValueId id;
    Digest digest;  // The digest of the remaining bytes, under their new salt.
    Cuts cuts;
  };

  Serial serial{};
  ErasureId id;  // The same in every context that the `forget` affected, and in their copies.
  Scope scope = Scope::kKey;
  Status status = Status::kHidden;
  std::string key;
  ValueId author{};
  ValueId reason{};
  Time requested_at;
  Time erase_at;
  Time settled_at = kNever;  // When it was erased or restored.

  std::vector<ValueId> whole;    // The values that are erased whole, sorted.
  std::vector<ValueId> partial;  // The values that only have a text cut out of them, sorted.
  // The cuts of the values that are hidden, but not yet overwritten.
  std::map<ValueId, Cuts> pending_cuts;
  std::vector<Remainder> remainders;

  privacy::Bounds bounds = privacy::Bounds::kWholeWords;
  // Strings in the key's values that also appear in a policy, such as `cancelled`. Copies of them
  // were not erased. Each is identified by its value and its `SearchText::number` in that value.
  std::set<std::pair<ValueId, uint64_t>> common_texts;
  bool began_here = false;  // False if it came from another copy of the context.
  // If the `forget` was of a prefix, that is the first `prefix_length` bytes of the context's name.
  size_t prefix_length = 0;
  ErasedNames names;

  bool has_effect() const { return !whole.empty() || !partial.empty() || !names.empty(); }

  std::string encode() const;
  static Erasure decode(Serial serial, std::string_view row);
};

// For each value, all the cuts that these erasures have already written to its row.
std::map<ValueId, Cuts> cuts_made(const std::vector<Erasure>& erasures);

}  // namespace ctxvc
