#include "engine/repository/history/labels.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/objects/prefix.h"
#include "engine/text/folding.h"

namespace ctxvc {
namespace {

std::string subject_key(const Label::Bucket& bucket, std::string_view context = "") {
  return keys::start(keys::Table::kSubjects).bytes(bucket.view()).bytes(context).take();
}

void append_label(Context& context, const Label& label) {
  if (labels_of(context).size() >= kLabelsMax) {
    refuse("context {} is about {} people already; give each group a context of its own",
           in_quotes(context.name()), kLabelsMax);
  }
  context.edit_header().labels.push_back(label);
  subject_index::add(context.batch(), context.id(), {label});
}

}  // namespace

SubjectId::SubjectId(std::string_view id)
    : text_(id.find('@') == id.npos ? std::string(id) : ascii_lower(id)) {
  if (is_blank(id)) refuse("the subject is empty; give the person's id");
  if (id.size() > limits::kNameBytesMax || !is_utf8(id))
    refuse("a subject's id must be UTF-8, of at most {} bytes", limits::kNameBytesMax);
  // Otherwise a stray carriage return would make another person.
  if (text::trimmed(id).size() != id.size() || without_bom(id) != id)
    refuse("the subject's id has white space or a byte order mark at an end; remove it");
  bucket_ = Decoder(sha256({"ctxvc subject\n", text_}).view()).id<Label::Bucket>();
}

Label::Hash SubjectId::hash_for(const LabelId& label) const {
  return Decoder(sha256({label.view(), text_}).view()).id<Label::Hash>();
}

std::string_view normal_tenant(std::string_view tenant) {
  return tenant.substr(0, tenant.size() - (tenant.ends_with('/') ? 1 : 0));
}

const std::vector<Label>& labels_of(const Context& context) { return context.header().labels; }

std::vector<LabelId> add_labels(Context& context, const Subjects& subjects) {
  const std::string_view tenant = normal_tenant(subjects.tenant);
  std::vector<LabelId> ids;
  for (const std::string_view text : subjects.ids) {
    if (!covers(tenant, context.name())) {
      refuse("context {} is not under the tenant {}", in_quotes(context.name()), in_quotes(tenant));
    }
    const SubjectId subject(text);
    const auto found = std::ranges::find_if(labels_of(context), [&](const Label& it) {
      return !it.is_hidden && (subjects.tenant.empty() || it.tenant_length == tenant.size()) &&
             subject.is_named_by(it);
    });
    if (found != labels_of(context).end()) {
      ids.push_back(found->id);
      continue;
    }
    const LabelId& id = ids.emplace_back(context.random().draw<LabelId>());
    append_label(context, {id, subject.bucket(), subject.hash_for(id), tenant.size()});
  }
  return ids;
}

void copy_label(Context& context, Label label, std::string_view tenant) {
  if (std::ranges::count(labels_of(context), label.id, &Label::id) > 0) return;
  for (const Erasure& erasure : context.erasures()) {
    if (erasure.status != Erasure::Status::kRestored &&
        std::ranges::count(erasure.names.labels, label.id) > 0)
      return;
  }
  label.tenant_length = normal_tenant(tenant).size();
  append_label(context, label);
}

void remove_labels(Context& context, const std::function<bool(const Label&)>& is_chosen) {
  if (std::ranges::none_of(labels_of(context), is_chosen)) return;
  // Two labels may share a row, so remove all and add those that stay.
  subject_index::remove(context.batch(), context.id(), labels_of(context));
  std::erase_if(context.edit_header().labels, is_chosen);
  subject_index::add(context.batch(), context.id(), labels_of(context));
}

namespace subject_index {

std::set<ContextId> candidates(storage::Reader& store, const SubjectId& subject) {
  const std::string prefix = subject_key(subject.bucket());
  std::set<ContextId> found;
  store.for_each(keys::under(prefix), [&](std::string_view key, std::string_view) {
    found.insert(Decoder(key.substr(prefix.size())).id<ContextId>());
  });
  return found;
}

void add(storage::Batch& batch, const ContextId& context, const std::vector<Label>& labels) {
  for (const Label& label : labels) batch.put(subject_key(label.bucket, context.view()), "");
}

void remove(storage::Batch& batch, const ContextId& context, const std::vector<Label>& labels) {
  for (const Label& label : labels) batch.erase(subject_key(label.bucket, context.view()));
}

}  // namespace subject_index
}  // namespace ctxvc
