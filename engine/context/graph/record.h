#pragma once

#include <initializer_list>

#include "base/json_view.h"
#include "base/json_writer.h"
#include "engine/context/writing/ruled_draft.h"

// Builds the record that makes a commit a checkpoint. docs/format.md lists its members.
namespace ctxvc::graph {

using MemberNames = std::initializer_list<std::string_view>;

json::Object only_members(json::View object, MemberNames names);
json::Object without_members(json::View object, MemberNames names);

void set_record(Draft& draft, const json::Object& record);

}  // namespace ctxvc::graph
