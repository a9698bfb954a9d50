#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/page.h"
#include "rpc/wire/field_form.h"
#include "schemas/ctxvc.capnp.h"

// Prints the protocol's structs for a person to read.
namespace ctxvc::cli {

// An enum value's name, as JSON spells it.
template <typename Enum>
std::string name_of(Enum value) {
  const auto enumerants = capnp::Schema::from<Enum>().getEnumerants();
  const auto index = static_cast<uint16_t>(value);
  return index < enumerants.size() ? wire::json_name(enumerants[index]) : "unknown";
}

Span short_id(capnp::Text::Reader commit);
// To the second, in UTC. Empty for zero.
std::string time_text(int64_t microseconds);
// "expires TIME". Empty for zero.
std::string expiry_text(int64_t microseconds);
// "512 B", "1.5 MiB".
std::string size_text(uint64_t bytes);
// "NAME at REV", and its canary.
std::string link_text(wire::Link::Reader link);

// Its id, type, size and name.
std::string attachment_text(wire::Attachment::Reader attachment);

void print_committed(Page& page, wire::Committed::Reader committed);

Line commit_in_brief(wire::CommitInfo::Reader commit);
std::vector<Line> commit_in_full(wire::CommitInfo::Reader commit);

// The pages of one state: its messages as a chat, then a table of its facts.
void print_snapshot(Page& page, const std::vector<wire::Snapshot::Reader>& parts);
void print_diff(Page& page, wire::Diff::Reader diff);

}  // namespace ctxvc::cli
