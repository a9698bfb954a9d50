#pragma once

#include <map>

#include "engine/repository/objects/commit.h"

namespace ctxvc {

// The attachments that a context's commits have added, on any branch. It is filled only when an
// attachment is not found where it is expected.
struct AttachmentIndex {
  Serial read_up_to{};
  std::map<AttachmentId, AttachmentPtr> by_id;
};

}  // namespace ctxvc
