#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "engine/text/redaction/span.h"

namespace ctxvc::privacy {

class Finder;

struct Redaction {
  // A range of the original bytes, and the text that replaces it.
  struct Cut {
    size_t offset;
    size_t length;
    std::string replacement;
  };

  std::string bytes;
  std::vector<Cut> cuts;      // Sorted and disjoint.
  bool nothing_left = false;  // The value was one string, number or text, and all of it was cut.
};

// Finds copies of some texts in stored values, and cuts them out. docs/forgetting.md says what a
// copy is. Thread-safe. Takes time linear in the value, however many texts there are.
class Redactor {
 public:
  // `texts` must have their JSON escapes decoded. `marker` must be in lower case, and need no
  // escaping.
  explicit Redactor(const std::vector<std::string>& texts, Bounds bounds = Bounds::kWholeWords,
                    std::string_view marker = kForgotten);
  // Takes a `Finder` that the caller has filled, for when there are too many texts to hold at once.
  explicit Redactor(Finder finder);
  ~Redactor();

  // Cuts the copies out of `value`, which is JSON or else plain text. Returns nothing if it holds
  // no copy. JSON stays valid and keeps its shape, and every byte outside the cuts stays as it is.
  std::optional<Redaction> redact(std::string_view value) const;
  // Like `redact`, but also cuts the fragments that an earlier cut through a copy has left. Use it
  // for stored values.
  std::optional<Redaction> redact_with_fragments(std::string_view value) const;

  // Whether the value has something that is like one of the texts but is no copy of it.
  bool finds_near_copy(std::string_view value) const;
  // A quick filter. If it returns false, `redact`, `redact_with_fragments` and `finds_near_copy`
  // would all find nothing.
  bool may_find_in(std::string_view value) const;

 private:
  std::shared_ptr<const Finder> finder_;
};

}  // namespace ctxvc::privacy
