#pragma once

#include <string>
#include <vector>

#include "engine/context/policy/policy.h"
#include "engine/repository/history/draft.h"
#include "engine/repository/history/journal.h"

namespace ctxvc {

// Checks text on its way into a context for personal data that the policy has a rule about, and for
// text that a pending erasure hides.
class PiiFilter {
 public:
  // The context and the policy must outlive the filter.
  PiiFilter(Context& context, const policy::Policy& policy);

  // Cuts out of `value` what the policy says to forget, and throws kInvalid if it holds what the
  // policy says to refuse. `what` is what the error calls the value. If the value is a fact's,
  // `key` is that fact's key. Returns whether the policy flags something in the value.
  bool pass(std::string& value, std::string_view what, std::string_view key = {});

  // The same for each text file that the draft adds. A file can't be cut, so this throws instead.
  void pass_files(const Draft& draft);

  // What `pass` has cut out.
  const std::vector<privacy::Detection>& cut() const { return cut_; }
  void add(Notice notice);
  const std::vector<Notice>& notices() const { return notices_; }

 private:
  Context& context_;
  const policy::Policy& policy_;
  privacy::Detectors wanted_;
  std::vector<privacy::Detection> cut_;
  std::vector<Notice> notices_;
};

}  // namespace ctxvc
