#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "engine/repository/history/context.h"
#include "engine/repository/objects/note.h"

// Tells for whom, and as what, each value of a context was written.
namespace ctxvc {

// Whom a commit or a note was written for, going by the subjects that it named.
enum class Owner : uint8_t { kUnknown, kPerson, kOthers };
Owner owner_of(const std::vector<LabelId>& named, const std::vector<LabelId>& persons_labels);
// Empty once a trim has added the changes of other commits to this one.
std::vector<LabelId> authors_labels(const Commit& commit);

// One use of a value by a commit or a note. Its pointers are valid only during the visit.
struct ValueUse {
  enum class Kind : uint8_t {
    kDescription,
    kMetadata,
    kMessage,
    kFact,
    kDisputedFact,
    kSpan,
    kCondition,
    kSettings,
    kAttachment,  // The value is the attachment's description.
    kNote,
  };

  Kind kind;
  Owner owner;
  const Commit* commit = nullptr;  // Null for a note.
  const Note* note = nullptr;
  // These two are set for a fact, a disputed fact, and the span or condition of either.
  std::string_view key;
  const Fact* fact = nullptr;
  const AttachmentChange* attachment = nullptr;
};

// Visits the commits of every branch, oldest first, and then the notes. A value is visited for each
// write that uses it, and the first of those stored it.
void for_each_value_use(Context& context, const std::vector<LabelId>& persons_labels,
                        const std::function<void(ValueId, const ValueUse&)>& visit);

}  // namespace ctxvc
