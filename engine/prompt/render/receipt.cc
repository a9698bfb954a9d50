#include "engine/prompt/render/receipt.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/json.h"
#include "engine/prompt/render/writer.h"

namespace ctxvc::render {
namespace {

[[noreturn]] void refuse_member(std::string_view key) {
  refuse("the receipt has no valid \"{}\"; pass it on exactly as `render` returned it", key);
}

uint64_t number_at(json::View object, std::string_view key) {
  const std::string_view digits = object[key].raw();
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) refuse_member(key);
  return number;
}

template <typename Id>
Id id_at(json::View object, std::string_view key) {
  Id id;
  const std::optional<std::string> bytes = from_hex(object[key].text());
  if (!bytes || bytes->size() != id.bytes.size()) refuse_member(key);
  std::ranges::copy(*bytes, id.bytes.begin());
  return id;
}

Receipt::Read read_in(json::View object) {
  return {{id_at<ContextId>(object, "incarnation"), id_at<CommitId>(object, "commit")},
          number_at(object, "epoch")};
}

std::string members_of(const Receipt::Read& read) {
  return fmt::format(R"("incarnation":"{}","commit":"{}","epoch":{})", read.pin.context.hex(),
                     read.pin.commit.hex(), read.epoch);
}

// These leave out a member that says nothing.
void add_count(std::string& members, std::string_view key, size_t count) {
  if (count > 0) add_element(members, fmt::format(R"("{}":{})", key, count));
}

template <typename Items, typename Members>
void add_list(std::string& members, std::string_view key, const Items& items, Members members_of) {
  std::string list;
  for (const auto& item : items) add_element(list, "{" + members_of(item) + "}");
  if (!list.empty()) add_element(members, fmt::format(R"("{}":[{}])", key, list));
}

}  // namespace

std::string Receipt::to_json() const {
  std::string all =
      fmt::format(R"("renderer":{},{},"time":"{}","format":"{}","budget":{},"messages":{})",
                  renderer, members_of(own), format_time(time),
                  kFormatNames.at(raw(options.format)), options.budget.value_or(0), messages);
  add_list(all, "inherited", inherited, members_of);
  if (is_minimal) add_element(all, R"("minimal":true)");
  add_count(all, "journal", raw(journal));
  add_list(all, "facts", facts, [](const Used& fact) {
    return fmt::format(R"("key":{},"source":{},"trust":"{}")", json::quote(fact.key),
                       json::quote(fact.source), name_of(fact.trust));
  });

  std::string left_out;
  add_count(left_out, "over_budget", messages_dropped);
  add_count(left_out, "summarised", messages_summarised);
  add_count(left_out, "unusable", messages_unusable);
  add_count(left_out, "shortened", shortened);
  add_list(left_out, "facts", facts_left_out, [](const LeftOut& fact) {
    return fmt::format(R"("key":{},"why":"{}")", json::quote(fact.key), fact.why);
  });
  add_count(left_out, "more_facts", more_facts_left_out);
  return fmt::format(R"({{{},"left_out":{{{}}}}})", all, left_out);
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
  if (value["journal"]) receipt.journal = Serial{number_at(value, "journal")};

  const json::View list = value["inherited"];
  const std::vector<json::View> ancestors = list.elements();
  if ((list && !list.is_array()) || ancestors.size() > kAncestorsMax) refuse_member("inherited");
  for (const json::View each : ancestors) receipt.inherited.push_back(read_in(each));
  return receipt;
}

}  // namespace ctxvc::render
