#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/repository/objects/ref.h"
#include "engine/repository/objects/save_version.h"

namespace ctxvc {

// The row that every save of a context rewrites. Its fields are stored with tags, so a new one
// needs only a line in header.cc, and no new format.
struct Header {
  std::string name;
  Serial last_serial{};
  Lease lease;
  SaveVersion version;

  Time due = kNever;       // The scheduler has nothing to do here before then.
  Time jobs_due = kNever;  // When the policy's jobs should next look at `main`.

  Serial epoch_began_at{};              // `last_serial` when the epoch last rose.
  std::vector<Serial> hidden_erasures;  // Those in their grace period, oldest first.

  bool is_inherited = false;           // Other contexts' commits may refer to any of its own.
  bool is_graph_thread = false;        // One of its commits is a LangGraph checkpoint.
  std::vector<ValueId> shared_values;  // Authors and sources, which are stored once.

  uint64_t imported = 0;          // How many positions of a transcript it has.
  bool import_has_added = false;  // Rather than only found the messages here.

  std::string unknown_fields;  // Those of a later release, which a save must keep.

  std::string encode() const;
  // Also reads the untagged row of format 1.
  static Header decode(std::string_view row);
};

}  // namespace ctxvc
