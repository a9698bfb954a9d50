#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/text.h"
#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {
namespace {

// Keeps the fading turn far from overflow, and small enough for `fading_turn` to be exact.
constexpr double kTurnsToFadeMax = 1e12;

void read_decay(Decay& decay, const yaml::Node& node) {
  node.allow_keys({"base", "factor", "retire_below"});
  if (const yaml::Node* base = node.find("base")) {
    decay.base = base->number();
    if (decay.base <= 0) base->refuse("must be above 0");
  }
  if (const yaml::Node* factor = node.find("factor")) {
    decay.factor = factor->number();
    if (decay.factor <= 0 || decay.factor > 1) factor->refuse("must be above 0 and at most 1");
  }
  if (const yaml::Node* floor = node.find("retire_below")) {
    decay.floor = floor->number();
    if (decay.floor < 0) floor->refuse("must be 0, for never, or more");
  }
  if (decay.floor > decay.base) {
    node.refuse(
        fmt::format("its facts would be retired at once; lower retire_below ({}) or raise "
                    "base ({})",
                    decay.floor, decay.base));
  }
  if (decay.floor > 0 && decay.factor < 1 &&
      std::log(decay.floor / decay.base) / std::log(decay.factor) > kTurnsToFadeMax) {
    node.refuse("its facts would fade after over 10^12 turns; for never, set retire_below to 0");
  }
}

}  // namespace

void read_kinds(Reader& reader, const yaml::Node& section) {
  std::set<std::string> seen;
  for (const yaml::Node& entry : section.entries()) {
    const std::string name = ascii_lower(checked_name(entry, entry.key()));
    if (!seen.insert(name).second) entry.refuse("given twice, as letter case is ignored; keep one");
    read_decay(reader.policy.kinds[name], entry);
  }
}

}  // namespace ctxvc::policy
