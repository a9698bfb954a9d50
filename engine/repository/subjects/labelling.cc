#include "engine/repository/subjects/labelling.h"

#include <algorithm>

#include "base/json_view.h"
#include "engine/repository/listing/contexts.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

// Frameworks keep their callers' metadata in an object of their own, so a name may be one level
// down.
json::View member_of(json::View metadata, std::string_view member) {
  if (member.starts_with('/')) return metadata.at_pointer(member);
  if (metadata[member]) return metadata[member];
  for (const json::Member& each : metadata.members()) {
    if (each.value[member]) return each.value[member];
  }
  return {};
}

std::set<std::string> ids_in_metadata(Context& context, std::string_view member) {
  std::vector<ValueId> values;
  context.commits().for_each(context.last_serial(), [&](const Commit& commit) {
    if (commit.metadata != ValueId::kNone) values.push_back(commit.metadata);
  });
  std::ranges::sort(values);
  std::set<std::string> ids;
  context.values().for_each_stored(values, [&](ValueId id, const Value& stored) {
    const std::string bytes = context.values().as_if_erased(id, stored).value_or(stored).bytes;
    if (bytes.empty()) return;
    const json::View found = member_of(json::View(bytes), member);
    const std::string text = found.number() ? std::string(found.raw()) : found.text();
    if (!is_blank(text) && text.find(kForgotten) == text.npos) ids.insert(text);
  });
  return ids;
}

void label_one(Transaction& transaction, const LabelRequest& request, LabelCounts& result) {
  Subjects subjects = request.subjects;
  std::set<std::string> found;
  if (!request.from_metadata.empty()) found = ids_in_metadata(*transaction, request.from_metadata);
  subjects.ids.insert(subjects.ids.end(), found.begin(), found.end());
  if (subjects.ids.empty()) return void(++result.skipped);

  const size_t before = labels_of(*transaction).size();
  if (request.remove) {
    // The label of a tenant within the one that is named is another person's.
    const size_t tenant_length_max =
        subjects.tenant.empty() ? SIZE_MAX : normal_tenant(subjects.tenant).size();
    for (const std::string_view id : subjects.ids) {
      remove_labels(*transaction, [&, subject = SubjectId(id)](const Label& it) {
        return !it.is_hidden && it.tenant_length <= tenant_length_max && subject.is_named_by(it);
      });
    }
  } else {
    add_labels(*transaction, subjects);
  }
  if (transaction->has_unsaved_changes() && !request.dry_run) transaction.save();
  if (!request.remove || labels_of(*transaction).size() < before) ++result.contexts;
}

}  // namespace

LabelCounts label_contexts(Repository& repository, const LabelRequest& request) {
  if (request.subjects.ids.empty() == request.from_metadata.empty())
    refuse("give either a `subject` or `from_metadata`");
  const bool is_whole_store = request.context.empty() && request.prefix.empty();
  if ((!request.context.empty() && !request.prefix.empty()) ||
      (is_whole_store && request.from_metadata.empty()))
    refuse("say what to label: a context or a prefix, and only one of them");
  require_optional_name(request.prefix, "the prefix");

  LabelCounts result;
  if (!request.context.empty()) {
    repository.resuming([&] {
      Transaction transaction = repository.open(request.context);
      label_one(transaction, request, result);
    });
    return result;
  }
  const std::string_view prefix =
      is_whole_store ? normal_tenant(request.subjects.tenant) : request.prefix;
  for (const Names::Entry& entry : require_under(repository, prefix, Hidden::kSkip)) {
    repository.resuming([&] {
      if (auto transaction = repository.open(entry.id)) label_one(*transaction, request, result);
    });
  }
  return result;
}

}  // namespace ctxvc
