#pragma once

#include "base/json_members.h"
#include "engine/repository/history/draft.h"

namespace ctxvc::graph {

// Sets the record that makes a commit a checkpoint. docs/format.md lists its members.
inline void set_record(Draft& draft, const json::Object& record) {
  draft.apply(
      DocumentChange{Document::kGraph, draft.values().add(record.json(), Value::Kind::kStructure)});
}

}  // namespace ctxvc::graph
