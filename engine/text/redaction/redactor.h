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
  // One stretch of the original bytes, and what stands there now.
  struct Cut {
    size_t offset;
    size_t length;
    std::string replacement;
  };

  std::string bytes;
  std::vector<Cut> cuts;      // In order, and apart.
  bool nothing_left = false;  // The value was one string, number or text, and all of it was cut.
};

// Finds copies of some texts in stored values, and cuts them out. docs/forgetting.md says what a
// copy is. Thread-safe. Takes time linear in the value, however many texts there are.
class Redactor {
 public:
  // `texts` have no escapes of JSON's. `marker` needs none, and is in lower case.
  explicit Redactor(const std::vector<std::string>& texts, Bounds bounds = Bounds::kWholeWords,
                    std::string_view marker = kForgotten);
  // For texts that are too many to hold at once.
  explicit Redactor(Finder finder);
  ~Redactor();

  // `value` is JSON, or else plain text. Empty if it holds no copy. JSON stays valid and keeps
  // its shape, and every byte outside the cuts stays as it is.
  std::optional<Redaction> redact(std::string_view value) const;
  // The same for a stored value, in which an earlier cut may have gone through a copy.
  std::optional<Redaction> redact_with_fragments(std::string_view value) const;

  // Whether the value has something that is like one of the texts but is no copy of it.
  bool finds_near_copy(std::string_view value) const;
  // False if none of those three would find anything. It saves asking each.
  bool may_find_in(std::string_view value) const;

 private:
  std::shared_ptr<const Finder> finder_;
};

}  // namespace ctxvc::privacy
