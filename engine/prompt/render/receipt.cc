#include "engine/prompt/render/receipt.h"

#include <algorithm>

#include "base/error.h"
#include "base/json_writer.h"
#include "engine/prompt/render/receipt_members.h"

namespace ctxvc::render {
namespace {

Receipt::Read read_in(json::View object) {
  return {{id_at<ContextId>(object, "incarnation"), id_at<CommitId>(object, "commit")},
          number_at(object, "epoch")};
}

json::Object& add_read(json::Object& out, const Receipt::Read& read) {
  return out.add("incarnation", read.pin.context.hex())
      .add("commit", read.pin.commit.hex())
      .add("epoch", read.epoch);
}

}  // namespace

std::string Receipt::to_json() const {
  using json::Array, json::Object;
  Object out;
  add_read(out.add("renderer", renderer), own).add("time", format_time(time));
  out.add("format", kFormatNames.at(raw(options.format))).add("budget", options.budget.value_or(0));
  out.add("messages", messages);
  out.add_if_any("inherited", Array::of(inherited, [](const Read& read) {
                   Object each;
                   return add_read(each, read);
                 }));
  out.add_if_any("minimal", is_minimal).add_if_any("journal", raw(journal));
  if (!recalled.empty()) out.add("recalled", json::Raw{recalled.to_json()});
  out.add_if_any("facts", Array::of(facts, [](const Used& fact) {
                   return Object()
                       .add("key", fact.key)
                       .add("source", fact.source)
                       .add("trust", name_of(fact.trust));
                 }));

  Object left_out;
  left_out.add_if_any("over_budget", messages_dropped)
      .add_if_any("summarised", messages_summarised);
  left_out.add_if_any("unusable", messages_unusable).add_if_any("shortened", shortened);
  left_out.add_if_any("facts", Array::of(facts_left_out, [](const LeftOut& fact) {
                        return Object().add("key", fact.key).add("why", fact.why);
                      }));
  return out.add("left_out", left_out.add_if_any("more_facts", more_facts_left_out)).json();
}

Receipt Receipt::parse(json::View value) {
  Receipt receipt{.renderer = number_at(value, "renderer"), .own = read_in(value)};
  try {
    receipt.time = parse_time(value["time"].text());
  } catch (const Error&) {
    refuse_member("time");
  }
  const auto* format = std::ranges::find(kFormatNames, value["format"].text());
  if (format == kFormatNames.end()) refuse_member("format");
  receipt.options = {number_at(value, "budget"),
                     static_cast<Format>(format - kFormatNames.begin())};
  if (receipt.options.budget == 0U) refuse_member("budget");
  receipt.is_minimal = value["minimal"].is_true();
  receipt.recalled = Recollection::parse(value["recalled"]);
  if (value["journal"]) receipt.journal = Serial{number_at(value, "journal")};

  const json::View list = value["inherited"];
  const std::vector<json::View> ancestors = list.elements();
  if ((list && !list.is_array()) || ancestors.size() > kAncestorsMax) refuse_member("inherited");
  for (const json::View each : ancestors) receipt.inherited.push_back(read_in(each));
  return receipt;
}

}  // namespace ctxvc::render
