#pragma once

#include "engine/repository/history/labels.h"
#include "engine/repository/repository.h"

namespace ctxvc {

struct LabelRequest {
  std::string_view context;
  std::string_view prefix;  // Instead of `context`. With `from_metadata`, both may be empty.
  Subjects subjects;
  // Instead of `subjects.ids`: the member of commits' metadata that holds them, or a JSON pointer.
  std::string_view from_metadata;
  bool remove = false;
  bool dry_run = false;
};

struct LabelCounts {
  uint64_t contexts = 0;  // That now have the labels, or with `remove`, that had one.
  uint64_t skipped = 0;   // That have no such metadata.
};

// Labels existing contexts. It makes no commit, and repeating it changes nothing.
LabelCounts label_contexts(Repository& repository, const LabelRequest& request);

}  // namespace ctxvc
