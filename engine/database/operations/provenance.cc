#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/prompt/render/receipt.h"
#include "engine/prompt/render/writer.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

Notice alert_for(const Reading& reading, const std::string& key) {
  const Fact* fact = reading.state().fact(key);
  const bool is_erased = fact != nullptr && !reading.readable(fact->value);
  for (const Veil& veil : reading.context().values().veils()) {
    if (veil.hides_key(key) || (is_erased && veil.covers(fact->value))) {
      return {Notice::Kind::kAskedForForgotten, veil.erasure.serial, key};
    }
  }
  return {.kind = is_erased ? Notice::Kind::kAskedForForgotten : Notice::Kind::kReliedOnDeprecated,
          .key = key};
}

}  // namespace

std::string with_provenance(std::string_view metadata, const Provenance& provenance) {
  std::vector<std::pair<std::string_view, std::string>> added;
  if (!provenance.receipt.empty()) {
    added.emplace_back("receipt", checked_json(provenance.receipt, "the receipt"));
    render::Receipt::parse(json::View(added.back().second));
  }
  require_label(provenance.trace_id, "the trace id");
  if (!provenance.trace_id.empty())
    added.emplace_back("trace_id", json::quote(provenance.trace_id));
  std::string keys;
  for (const std::string_view key : provenance.relied_on) {
    require_name(key, "a key in `relied_on`");
    render::add_element(keys, json::quote(key));
  }
  if (!keys.empty()) added.emplace_back("relied_on", "[" + keys + "]");

  const std::string given = metadata.empty() ? "{}" : checked_json(metadata, "the metadata");
  if (!json::View(given).is_object()) {
    refuse("the metadata is {}; make it an object, to hold the receipt, trace id or keys relied on",
           describe(json::View(given).type()));
  }
  std::string members;
  const auto add = [&](std::string_view key, std::string_view value) {
    render::add_element(members, fmt::format("{}:{}", json::quote(key), value));
  };
  for (const json::Member& member : json::View(given).members()) {
    const auto replaces = [&](const auto& other) { return other.first == member.key; };
    if (std::ranges::none_of(added, replaces)) add(member.key, member.value.raw());
  }
  for (const auto& [key, value] : added) add(key, value);
  return "{" + members + "}";
}

void check_provenance(RuledDraft& draft, const Provenance& provenance) {
  if (!provenance.receipt.empty() &&
      render::Receipt::parse(json::View(provenance.receipt)).own.pin.context !=
          draft.context().id()) {
    refuse(
        "the receipt is not from context {}, or is from before it was dropped; attach the one "
        "that its own render returned",
        in_quotes(draft.context().name()));
  }
  const Reading reading = draft.reading();
  for (const std::string_view each : provenance.relied_on) {
    const std::string key(each);
    if (!reading.live_fact(key)) draft.screen().add(alert_for(reading, key));
  }
}

}  // namespace ctxvc
