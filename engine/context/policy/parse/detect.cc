#include <algorithm>

#include "base/text.h"
#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {

void read_detect(Reader& reader, const yaml::Node& section) {
  constexpr std::array<std::string_view, 4> kActions = {"allow", "flag", "refuse", "forget"};
  std::array<std::string_view, privacy::kDetectorCount> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = name_of(static_cast<privacy::Detector>(i));
  for (const yaml::Node& entry : section.entries()) {
    const size_t detector = std::ranges::find(names, entry.key()) - names.begin();
    if (detector == names.size()) entry.refuse("unknown key; " + suggest(entry.key(), names));
    reader.policy.on_detect[detector] = static_cast<OnDetect>(entry.choice(kActions));
  }
}

}  // namespace ctxvc::policy
