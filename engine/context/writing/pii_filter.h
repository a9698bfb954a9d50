#pragma once

#include <string>
#include <vector>

#include "engine/context/policy/policy.h"
#include "engine/repository/history/journal.h"

namespace ctxvc {

// Looks at text on its way into a context: for personal data that the policy has a rule about,
// and for what is being forgotten.
class PiiFilter {
 public:
  // Both must outlive it.
  PiiFilter(Context& context, const policy::Policy& policy);

  // Cuts out of `value` what the policy says to forget, and throws kInvalid at what it says to
  // refuse; `what` names the value there. Returns whether something in it was flagged. `key` is
  // the fact's, if the value is one.
  bool pass(std::string& value, std::string_view what, std::string_view key = {});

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
