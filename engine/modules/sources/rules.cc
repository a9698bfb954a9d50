#include "engine/modules/sources/rules.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {
namespace {

using namespace std::chrono_literals;

constexpr size_t kSourcesMax = 16;
constexpr size_t kEntriesMax = 64;
constexpr size_t kNameBytesMax = 256;
constexpr Duration kDefaultTtl = 5min;

const std::vector<yaml::Node>& entries_of(const yaml::Node& map, size_t most) {
  if (map.entries().size() > most) map.refuse(fmt::format("give at most {} entries", most));
  return map.entries();
}

// RFC 6901.
std::vector<std::string> read_pointer(const yaml::Node& node) {
  const std::string& text = node.text();
  if (text.empty()) return {};
  if (text.front() != '/') node.refuse("expected a JSON Pointer, such as /shipping/eta");
  std::vector<std::string> path = absl::StrSplit(text.substr(1), '/');
  for (std::string& step : path) absl::StrReplaceAll({{"~1", "/"}, {"~0", "~"}}, &step);
  return path;
}

Source::Fill read_fill(const Policy& policy, const yaml::Node& node, const yaml::Node* ttl) {
  Source::Fill fill{checked_name(node, node.key()), read_pointer(node), kDefaultTtl};
  if (policy.task(fill.key) != nullptr) node.refuse("it holds a task's step; fill another key");
  if (const Field* field = policy.field(fill.key)) fill.ttl = field->ttl.value_or(fill.ttl);
  if (ttl != nullptr) fill.ttl = read_positive_duration(*ttl);
  return fill;
}

void read_schedule(Source& source, const yaml::Node& node) {
  const yaml::Node* every = node.find("every");
  if (const yaml::Node* idle_after = node.find("idle_after")) {
    if (every == nullptr) idle_after->refuse("there is no schedule to pause; add `every`");
    source.idle_after = idle_after->duration();
    if (source.idle_after < 5s || source.idle_after > 24h)
      idle_after->refuse("give from 5s to 24h");
  }
  if (every == nullptr) return;
  source.every = every->duration();
  if (source.every < 1s) every->refuse("give at least 1s");
  for (const Source::Fill& fill : source.fills) {
    if (fill.ttl > source.every) continue;
    every->refuse(fmt::format("{} lasts only {}, so it would lapse; ask more often, or raise `ttl`",
                              in_quotes(fill.key), format_duration(fill.ttl)));
  }
}

Source read_source(const Policy& policy, const yaml::Node& node) {
  node.allow_keys({"with", "fill", "ttl", "every", "idle_after"});
  Source source{.name = checked_name(node, node.key())};
  if (source.name.size() > kNameBytesMax) node.refuse("the name is over 256 bytes; shorten it");
  if (const yaml::Node* with = node.find("with")) {
    for (const yaml::Node& entry : entries_of(*with, kEntriesMax)) {
      source.parameters.push_back({entry.key(), read_name(entry)});
    }
  }
  for (const yaml::Node& entry : entries_of(node.at("fill"), kEntriesMax)) {
    source.fills.push_back(read_fill(policy, entry, node.find("ttl")));
  }
  if (source.fills.empty()) node.refuse("it fills nothing; write `fill: {KEY: /POINTER}`");
  read_schedule(source, node);
  return source;
}

}  // namespace

void read_sources(Reader& reader, const yaml::Node& section) {
  Sources sources;
  std::set<std::string> filled;
  for (const yaml::Node& node : entries_of(section, kSourcesMax)) {
    const Source& source = sources.all.emplace_back(read_source(reader.policy, node));
    if (source.every) reader.policy.has_jobs = true;
    for (const Source::Fill& fill : source.fills) {
      if (filled.insert(fill.key).second) continue;
      node.refuse(fmt::format("an earlier source fills {} too; keep one", in_quotes(fill.key)));
    }
  }
  for (const Source& source : sources.all) {
    for (const Source::Parameter& parameter : source.parameters) {
      if (!filled.contains(parameter.key)) continue;
      section.at(source.name)
          .refuse(fmt::format("{} is itself fetched, and all sources are asked at once; use a "
                              "fact that callers set",
                              in_quotes(parameter.key)));
    }
  }
  reader.policy.sections.put(std::move(sources));
}

}  // namespace ctxvc::policy
