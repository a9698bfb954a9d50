#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/repository/objects/label.h"
#include "engine/repository/objects/ref.h"
#include "engine/repository/objects/reply_tag.h"
#include "engine/repository/objects/save_version.h"

namespace ctxvc {

// The row that every save of a context replaces. Its fields are stored with tags, so a new one
// needs only a line in header.cc, and no new format.
struct Header {
  std::string name;
  Serial last_serial{};
  Lease lease;
  SaveVersion version;

  Time due = kNever;       // The scheduler has nothing to do here before then.
  Time jobs_due = kNever;  // When the policy's jobs should next run on `main`.

  Serial epoch_began_at{};               // `last_serial` when the epoch last rose.
  std::vector<Serial> pending_erasures;  // The pending erasures, oldest first.
  // Set while a pending erasure hides the whole context, which is dropped at this time.
  Time drop_at = kNever;
  std::vector<Label> labels;
  std::vector<ReplyTag> reply_tags;

  bool is_inherited = false;     // Other contexts' commits may refer to any commit of this one.
  bool is_graph_thread = false;  // Whether one of its commits is a LangGraph checkpoint.
  bool has_format_1_checkpoints = false;
  bool is_subgraph = false;  // Whether the first of those names a checkpoint of an outer graph.
  bool has_vectors = false;  // Whether it has ever had a row of vectors.
  // Authors and sources, which are stored once and then reused.
  std::vector<ValueId> shared_values;

  uint64_t imported = 0;  // How many positions of a transcript have been imported.
  // Whether an import has added a message, rather than only found its messages already here.
  bool import_has_added = false;
  uint64_t imported_events = 0;  // The number of the last event that an import has applied.

  std::string unknown_fields;  // Fields that a later release wrote, which a save must keep.

  std::string encode() const;
  // Also reads the untagged row of format 1.
  static Header decode(std::string_view row);
};

}  // namespace ctxvc
