#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "engine/context/policy/parse/reader.h"
#include "engine/modules/anchors/stored.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::policy {
namespace {

constexpr size_t kPatternsMax = 32;
constexpr size_t kKeepMax = 1000;
entities::Patterns::Shape read_shape(Reader& reader, const yaml::Node& node) {
  // `Pattern` can only match a whole value, so its validated text is compiled again for searching.
  auto pattern = std::make_shared<const RE2>(reader.patterns.read(node).text(), RE2::Quiet);
  if (RE2::FullMatch("", *pattern)) node.refuse("matches an empty text; use + instead of *");
  return {checked_name(node, node.key()), std::move(pattern)};
}

}  // namespace

void read_anchors(Reader& reader, const yaml::Node& section) {
  section.allow_keys({"patterns", "aliases", "time_zone", "keep", "results", "extract"});
  Anchors rules;
  if (const yaml::Node* patterns = section.find("patterns")) {
    if (patterns->entries().size() > kPatternsMax) {
      patterns->refuse(
          fmt::format("over the limit of {} patterns; join some with |", kPatternsMax));
    }
    entities::Patterns read;
    for (const yaml::Node& node : patterns->entries()) {
      read.shapes.push_back(read_shape(reader, node));
      mix(read.fingerprint, node.text());
    }
    rules.patterns = std::make_shared<const entities::Patterns>(std::move(read));
  }
  if (const yaml::Node* key = section.find("aliases")) rules.aliases = read_name(*key);
  if (const yaml::Node* zone = section.find("time_zone")) {
    rules.time_zone = zone->text();
    if (!entities::day_in(rules.time_zone, Time())) {
      zone->refuse(
          fmt::format("{} is not a time zone here; write it like Asia/Shanghai, which needs "
                      "tzdata, or '+08:00'",
                      in_quotes(rules.time_zone)));
    }
  }
  rules.keep = count_within(section, "keep", 0, kKeepMax, rules.keep);
  if (const yaml::Node* flag = section.find("results")) rules.reads_results = flag->boolean();
  if (const yaml::Node* flag = section.find("extract")) rules.extracts = flag->boolean();

  reader.policy.kinds.emplace(anchors::kKind, reader.policy.kinds.at("fact"));
  reader.policy.has_jobs = reader.policy.has_jobs || rules.keep > 0;
  reader.policy.sections.put(std::move(rules));
}

}  // namespace ctxvc::policy
