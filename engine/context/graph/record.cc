#include "engine/context/graph/record.h"

#include "base/text.h"

namespace ctxvc::graph {
namespace {

json::Object members_if(json::View object, MemberNames names, bool is_named) {
  json::Object kept;
  for (const auto& [key, value] : object.members()) {
    if (is_among(key, names) == is_named) kept.add(key, json::Raw{value.raw()});
  }
  return kept;
}

}  // namespace

json::Object only_members(json::View object, MemberNames names) {
  return members_if(object, names, true);
}

json::Object without_members(json::View object, MemberNames names) {
  return members_if(object, names, false);
}

void set_record(Draft& draft, const json::Object& record) {
  draft.apply(
      DocumentChange{Document::kGraph, draft.values().add(record.json(), Value::Kind::kStructure)});
}

}  // namespace ctxvc::graph
