#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"
#include "engine/repository/objects/label.h"

// A context's labels, which say whom it is about, and the index from a subject to such contexts.
namespace ctxvc {

inline constexpr size_t kLabelsMax = 1000;

// The people whom a write says its context is about.
struct Subjects {
  std::vector<std::string_view> ids;
  std::string_view tenant;  // The prefix within which the ids mean something.
};

// A subject's id, checked and hashed.
class SubjectId {
 public:
  // Throws kInvalid, with a message that doesn't quote the id.
  explicit SubjectId(std::string_view id);

  // An e-mail address is in lower case. Other ids are as they came.
  const std::string& text() const { return text_; }
  const Label::Bucket& bucket() const { return bucket_; }
  Label::Hash hash_for(const LabelId& label) const;
  bool is_named_by(const Label& label) const {
    return label.bucket == bucket_ && label.hash == hash_for(label.id);
  }

 private:
  std::string text_;
  Label::Bucket bucket_;
};

// A tenant's prefix in its one spelling, with no slash at its end. Empty stands for the whole
// store.
std::string_view normal_tenant(std::string_view tenant);

const std::vector<Label>& labels_of(const Context& context);

// The functions from here to `remove_labels` change the context, which the caller must save.

// Adds the labels that the context lacks, and returns the ids of all the subjects' labels. If no
// tenant is named, the label of any tenant will do.
std::vector<LabelId> add_labels(Context& context, const Subjects& subjects);
// Adds a label from another copy of the context, unless this one has it or has erased it.
void copy_label(Context& context, Label label, std::string_view tenant);
void remove_labels(Context& context, const std::function<bool(const Label&)>& is_chosen);

// The index has false positives, so a row too many does no harm.
namespace subject_index {

std::set<ContextId> candidates(storage::Reader& store, const SubjectId& subject);
void add(storage::Batch& batch, const ContextId& context, const std::vector<Label>& labels);
void remove(storage::Batch& batch, const ContextId& context, const std::vector<Label>& labels);

}  // namespace subject_index
}  // namespace ctxvc
