#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/json_view.h"
#include "engine/repository/history/context.h"

namespace ctxvc::calls {

// The values of a context that erasures have cut, on any branch. A caller that still has the text
// will send it again. Nothing of it is kept but where it stood and how long it was, so that is what
// these functions go by.
class CutValues {
 public:
  // Cached until the next erasure.
  static std::shared_ptr<const CutValues> of(Context& context);

  // Whether `given` differs from the stored message only at its cuts, in any spelling.
  static bool fits_around_cuts(Context& context, ValueId stored, json::View given);
  // For such a message: whether what it has there is as long as what was cut, or may be.
  bool fits_lengths(Context& context, ValueId stored, json::View given) const;

  // A cut message, not among `taken`, for which both hold. ValueId::kNone if there is none.
  ValueId find_message(Context& context, json::View given, const std::set<ValueId>& taken) const;
  // `json` with a cut wherever it has as many bytes as one took, between the same words. This is
  // for what the application writes, such as a system message whose date has changed.
  std::string cut_alike(Context& context, std::string json) const;

  size_t memory_bytes() const { return 128 * lengths_.size(); }

 private:
  std::map<ValueId, std::vector<size_t>> lengths_;  // Of each cut, as the text was spelled.
};

}  // namespace ctxvc::calls
