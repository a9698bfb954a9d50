#include "engine/repository/subjects/person.h"

#include <algorithm>
#include <map>

#include "engine/repository/graph/checkpoint.h"
#include "engine/repository/history/notes.h"
#include "engine/repository/objects/input.h"
#include "engine/repository/subjects/threads.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

constexpr size_t kTenantsListedMax = 10;

// `tenants` are those in the query's scope that have the id.
std::string choose_tenant(const std::set<std::string>& tenants, const SubjectQuery& query) {
  if (query.tenant.empty() && tenants.size() == 1) return *tenants.begin();
  const std::string named(covers(normal_tenant(query.tenant), query.scope())
                              ? normal_tenant(query.scope())
                              : normal_tenant(query.tenant));
  if (!query.tenant.empty() && tenants.contains(named)) return named;
  std::vector<std::string> listed;
  for (const std::string& each : tenants) {
    if (listed.size() < kTenantsListedMax) listed.push_back(in_quotes(each.empty() ? "/" : each));
  }
  if (!query.tenant.empty()) {
    fail(ErrorCode::kNotFound,
         "the subject is unknown to the tenant {}; if you mean the person of another ({}), give "
         "that as `tenant`",
         in_quotes(query.tenant), fmt::join(listed, ", "));
  }
  refuse(
      "that id belongs to a different person in each of {} tenants ({}); give one as `prefix`, or "
      "as `tenant` if it has others within it",
      tenants.size(), fmt::join(listed, ", "));
}

// The tenant of each label in the store that has the id.
std::multiset<std::string> tenants_of_labels(const std::vector<Repository::Summary>& contexts,
                                             const SubjectId& subject) {
  std::multiset<std::string> tenants;
  for (const Repository::Summary& context : contexts) {
    for (const Label& label : context.labels) {
      if (subject.is_named_by(label))
        tenants.emplace(own_name(context.name).substr(0, label.tenant_length));
    }
  }
  return tenants;
}

using EntriesByName = std::map<std::string, Person::Entry>;

// Adds the rest of each LangGraph thread that `entries` has a part of.
void complete_threads(Repository& repository, std::string_view scope, EntriesByName& entries) {
  std::set<std::string_view> names;
  for (const auto& [name, entry] : entries) {
    if (entry.context.is_graph_thread)
      names.insert(graph::thread_name_of(name, entry.context.is_subgraph));
  }
  for (const GraphThread& thread : find_threads(repository, names)) {
    std::vector<LabelId> labels;
    for (const Repository::Summary& each : thread.contexts) {
      if (const auto found = entries.find(each.name); found != entries.end())
        std::ranges::copy(found->second.labels, std::back_inserter(labels));
    }
    if (labels.empty()) continue;  // Another thread has taken the name meanwhile.
    const bool is_shared = thread.is_about_others(labels);
    for (const Repository::Summary& each : thread.contexts) {
      if (covers(scope, each.name)) entries[each.name] = {each, labels, is_shared};
    }
  }
}

}  // namespace

bool Person::Entry::is_or_was_shared(Context& opened) const {
  return is_shared || has_been_shared(opened, labels);
}

const Person::Entry* Person::find(std::string_view context) const {
  const auto found = std::ranges::lower_bound(
      contexts, context, {}, [](const Entry& it) -> std::string_view { return it.context.name; });
  return found != contexts.end() && found->context.name == context ? &*found : nullptr;
}

Person find_person(Repository& repository, const SubjectQuery& query, Hidden hidden) {
  const SubjectId subject(query.id);
  require_optional_name(query.prefix, "the prefix");
  require_optional_name(query.tenant, "the tenant");
  const std::set<ContextId> ids = subject_index::candidates(repository.store(), subject);
  std::vector<Repository::Summary> found =
      repository.summaries_of({ids.begin(), ids.end()}, Hidden::kInclude);
  const Time now = repository.clock().now();
  std::erase_if(found, [&](const Repository::Summary& it) { return it.lease.expires_at() <= now; });
  const std::multiset<std::string> in_store = tenants_of_labels(found, subject);
  std::erase_if(found, [&](const Repository::Summary& it) {
    return !covers(query.scope(), own_name(it.name));
  });
  // Within the scope, a label of a wider tenant, such as an operator's, names the same person as
  // one of the scope's own.
  const auto tenant_of = [&](const Repository::Summary& context, const Label& label) {
    return own_name(context.name)
        .substr(0, std::max<size_t>(label.tenant_length, normal_tenant(query.scope()).size()));
  };
  const auto counts = [&](const Repository::Summary& context, const Label& label) {
    return subject.is_named_by(label) &&
           (hidden == Hidden::kInclude || (!label.is_hidden && !is_hidden_name(context.name)));
  };
  // A person who is being forgotten still makes the id ambiguous. Otherwise a request that is made
  // twice would go to another tenant's person the second time.
  std::set<std::string> tenants;
  bool is_known = false;
  for (const Repository::Summary& context : found) {
    for (const Label& label : context.labels) {
      if (subject.is_named_by(label)) tenants.emplace(tenant_of(context, label));
      is_known = is_known || counts(context, label);
    }
  }
  if (!is_known) return {};

  Person person{choose_tenant(tenants, query)};
  size_t own_labels = 0;
  EntriesByName entries;
  for (const Repository::Summary& context : found) {
    Person::Entry each{context};
    for (const Label& label : context.labels) {
      if (!subject.is_named_by(label) || tenant_of(context, label) != person.tenant) {
        each.is_shared = true;
      } else if (counts(context, label)) {
        each.labels.push_back(label.id);
      }
    }
    own_labels += each.labels.size();
    if (!each.labels.empty()) entries.emplace(context.name, std::move(each));
  }
  person.has_namesakes = own_labels < in_store.size() && *in_store.begin() != *in_store.rbegin();
  complete_threads(repository, query.scope(), entries);
  for (auto& [name, entry] : entries) person.contexts.push_back(std::move(entry));
  return person;
}

Person require_person(Repository& repository, const SubjectQuery& query) {
  Person person = find_person(repository, query);
  if (!person.contexts.empty()) return person;
  if (!find_person(repository, query, Hidden::kInclude).contexts.empty()) {
    fail(ErrorCode::kNotFound,
         "the subject is being forgotten already; `certificate/list` shows how far that is, and "
         "after a `restore` the request can be made afresh");
  }
  fail(ErrorCode::kNotFound,
       "the subject is unknown: no context{} has that label; `label` marks existing ones",
       query.scope().empty() ? "" : " under " + in_quotes(query.scope()));
}

bool has_been_shared(Context& context, const std::vector<LabelId>& persons_labels) {
  bool is_shared = has_others(labels_of(context), persons_labels) ||
                   std::ranges::any_of(context.erasures(), [](const Erasure& it) {
                     return it.status == Erasure::Status::kErased && !it.names.labels.empty();
                   });
  if (is_shared) return true;
  // A write may name a label that has been removed, or that a copy of the context never had.
  const auto see = [&](const std::vector<LabelId>& named) {
    is_shared = is_shared || owner_of(named, persons_labels) == Owner::kOthers;
    return !is_shared;
  };
  context.commits().for_each(context.last_serial(), [&](const Commit& it) { see(it.labels); });
  read_all_notes(context, [&](Serial, Serial, const Note& note) { return see(note.labels); });
  return is_shared;
}

std::vector<ValueId> values_written_for(Context& context,
                                        const std::vector<LabelId>& persons_labels) {
  const bool is_shared = has_been_shared(context, persons_labels);
  const bool is_shared_thread = is_shared && graph::is_thread(context);
  std::map<ValueId, bool> is_persons;
  if (is_shared_thread) {
    const Authorship authorship(context, persons_labels);
    for (const ValueId id : authorship.contributions()) is_persons[id] = true;
  }
  for_each_value_use(context, persons_labels, [&](ValueId id, const ValueUse& it) {
    if (it.kind != ValueUse::Kind::kMessage && it.kind != ValueUse::Kind::kFact) return;
    is_persons.try_emplace(
        id, !is_shared || it.commit->seal || (it.owner == Owner::kPerson && !is_shared_thread));
  });
  std::vector<ValueId> ids;
  for (const auto& [id, counts] : is_persons) {
    if (counts) ids.push_back(id);
  }
  return ids;
}

void for_each_fact_version(Context& context, const std::vector<LabelId>& persons_labels,
                           const std::function<void(const FactVersion&, std::string_view)>& visit) {
  std::map<ValueId, FactVersion> versions;
  std::set<std::string> personal_keys;
  for_each_value_use(context, persons_labels, [&](ValueId id, const ValueUse& it) {
    if (it.kind != ValueUse::Kind::kFact && it.kind != ValueUse::Kind::kDisputedFact) return;
    if (it.fact->pii) personal_keys.emplace(it.key);
    versions.try_emplace(id, FactVersion{std::string(it.key), it.fact->authority, false, it.owner});
  });
  std::vector<ValueId> ids;
  for (auto& [id, version] : versions) {
    version.is_personal = personal_keys.contains(version.key);
    ids.push_back(id);
  }
  context.values().for_each_stored(ids, [&](ValueId id, const Value& value) {
    FactVersion& version = versions.at(id);
    version.is_hidden = context.values().as_if_erased(id, value).has_value();
    if (!value.gone()) visit(version, value.bytes);
  });
}

}  // namespace ctxvc
