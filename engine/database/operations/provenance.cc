#include <algorithm>

#include "base/error.h"
#include "base/json_writer.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/prompt/render/receipt.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

Notice alert_for(const Reading& reading, const std::string& key) {
  const Fact* fact = reading.state().fact(key);
  const bool is_erased = fact != nullptr && !reading.readable(fact->value);
  for (const PendingErasure& pending : reading.context().values().pending_erasures()) {
    if (pending.hides_key(key) || (is_erased && pending.covers(fact->value))) {
      return {Notice::Kind::kAskedForForgotten, pending.erasure.serial, key};
    }
  }
  return {.kind = is_erased ? Notice::Kind::kAskedForForgotten : Notice::Kind::kReliedOnDeprecated,
          .key = key};
}

}  // namespace

std::string with_provenance(std::string_view metadata, const Provenance& provenance) {
  json::Object parts;
  if (!provenance.receipt.empty()) {
    const std::string receipt = checked_json(provenance.receipt, "the receipt");
    render::Receipt::parse(json::View(receipt));
    parts.add("receipt", json::Raw{receipt});
  }
  require_optional_name(provenance.trace_id, "the trace id");
  for (const std::string_view key : provenance.relied_on) require_name(key, "a key in `relied_on`");
  parts.add_if_any("trace_id", provenance.trace_id)
      .add_if_any("relied_on", json::Array::of(provenance.relied_on));
  const std::string added = parts.json();

  const std::string given = metadata.empty() ? "{}" : checked_json(metadata, "the metadata");
  if (!json::View(given).is_object()) {
    refuse("the metadata is {}; make it an object, to hold the receipt, trace id or keys relied on",
           describe(json::View(given).type()));
  }
  json::Object all;
  for (const auto& [key, value] : json::View(given).members()) {
    if (!json::View(added)[key]) all.add(key, json::Raw{value.raw()});
  }
  return all.add_members(added).json();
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
    if (!reading.live_fact(key)) draft.pii_filter().add(alert_for(reading, key));
  }
}

}  // namespace ctxvc
