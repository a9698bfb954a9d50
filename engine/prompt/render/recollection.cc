#include "engine/prompt/render/recollection.h"

#include "base/json_writer.h"
#include "engine/prompt/render/receipt_members.h"

namespace ctxvc::render {
namespace {

constexpr std::string_view kMember = "recalled";

// There may be dozens, and a receipt is stored with each reply, so each is only a list.
json::Array passages_json(const std::vector<Recollection::Passage>& passages) {
  return json::Array::of(passages, [](const Recollection::Passage& it) {
    json::Array out;
    out.add(it.index).add(it.number).add(it.happened_at);
    if (it.value != ValueId::kNone) out.add(raw(it.value));
    if (!it.key.empty()) out.add(it.key);
    return out;
  });
}

std::vector<Recollection::Passage> parse_passages(json::View list, size_t& count) {
  std::vector<Recollection::Passage> passages;
  for (const json::View each : list.elements()) {
    std::vector<json::View> members = each.elements();
    if (++count > Recollection::kPassagesMax) refuse_member(kMember);
    members.resize(5);
    const auto number = [&](size_t i) {
      return static_cast<uint32_t>(whole_number_in(members[i], kMember));
    };
    passages.push_back({number(0), number(1), number(2),
                        ValueId{members[3] ? whole_number_in(members[3], kMember) : 0},
                        members[4].text()});
  }
  return passages;
}

}  // namespace

std::string Recollection::to_json() const {
  json::Object out;
  out.add_if_any("facts", json::Array::of(facts, [](const std::string& key) { return key; }));
  out.add_if_any("passages", passages_json(own));
  out.add_if_any("contexts", json::Array::of(others, [](const Source& it) {
                   return json::Object()
                       .add("incarnation", it.context.hex())
                       .add("epoch", it.epoch)
                       .add("masks", it.masks)
                       .add("passages", passages_json(it.passages));
                 }));
  return out.add("taken_from_history", taken_from_history).json();
}

Recollection Recollection::parse(json::View value) {
  if (!value) return {};
  size_t count = 0;
  Recollection parsed{.own = parse_passages(value["passages"], count),
                      .taken_from_history = number_at(value, "taken_from_history")};
  for (const json::View key : value["facts"].elements()) parsed.facts.push_back(key.text());
  for (const json::View each : value["contexts"].elements()) {
    parsed.others.push_back({id_at<ContextId>(each, "incarnation"), number_at(each, "epoch"),
                             number_at(each, "masks"), parse_passages(each["passages"], count)});
  }
  if (parsed.facts.size() > kFactsMax || parsed.others.size() > kPassagesMax)
    refuse_member(kMember);
  return parsed;
}

}  // namespace ctxvc::render
