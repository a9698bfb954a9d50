#include "engine/text/redaction/names.h"

namespace ctxvc::privacy {

std::optional<std::string> redact_name(const Redactor& texts, std::string_view name) {
  constexpr size_t kJointsMax = 16;
  if (!texts.may_find_in(name)) return std::nullopt;
  std::vector<size_t> joints;
  for (size_t at = 0; at < name.size() && joints.size() < kJointsMax; ++at) {
    if (name[at] == '-' || name[at] == '_') joints.push_back(at);
  }
  // A text may have such characters itself, so each run of them is tried as it is, the longest
  // first.
  std::optional<std::string> rest;
  for (size_t kept = joints.size() + 1; kept-- > 0 && !rest;) {
    for (size_t first = 0; first + kept <= joints.size() && !rest; ++first) {
      std::string spaced(name);
      for (size_t i = 0; i < joints.size(); ++i) {
        if (i < first || i >= first + kept) spaced[joints[i]] = ' ';
      }
      const std::optional<Redaction> found = texts.redact(spaced);
      if (!found) continue;
      rest = name;
      for (auto cut = found->cuts.rbegin(); cut != found->cuts.rend(); ++cut)
        rest->replace(cut->offset, cut->length, kForgotten);
    }
  }
  // It may hold another copy, with other joints.
  return rest && *rest != name ? redact_name(texts, *rest).value_or(*rest) : rest;
}

}  // namespace ctxvc::privacy
