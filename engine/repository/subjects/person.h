#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/repository/history/labels.h"
#include "engine/repository/repository.h"
#include "engine/repository/subjects/authorship.h"

// Finds the contexts that are about one person, and tells which of their values are that person's.
namespace ctxvc {

struct SubjectQuery {
  std::string_view id;
  std::string_view prefix;
  // Whose subject is meant, if several tenants have the id. "/" stands for the labels that no
  // token's prefix made. Without a `prefix`, it also bounds the contexts.
  std::string_view tenant;

  std::string_view scope() const { return prefix.empty() ? normal_tenant(tenant) : prefix; }
};

struct Person {
  struct Entry {
    Repository::Summary context;
    // The labels that name this person: its own, or those of its whole `GraphThread`.
    std::vector<LabelId> labels;
    bool is_shared = false;  // It is about someone else too.

    // `opened` is this entry's context.
    bool is_or_was_shared(Context& opened) const;
  };

  std::string tenant;
  std::vector<Entry> contexts;  // By name. Empty if the subject is unknown.
  bool has_namesakes = false;   // Somewhere in the store, another tenant has the same id.

  // Null if the context is not about the person.
  const Entry* find(std::string_view context) const;
};

// With `Hidden::kInclude`, it also counts the labels and contexts that a pending erasure hides.
// Throws kInvalid if the query could mean the people of several tenants, and kNotFound if it names
// a tenant and only others have the id.
Person find_person(Repository& repository, const SubjectQuery& query,
                   Hidden hidden = Hidden::kSkip);
// Throws kNotFound if the subject is unknown.
Person require_person(Repository& repository, const SubjectQuery& query);

// Whether the context is about someone else too, or was until they were forgotten.
bool has_been_shared(Context& context, const std::vector<LabelId>& persons_labels);

// The messages and facts that were written for the person, sorted. In a context that is about
// nobody else, that is all of them. It also includes every value whose author a trim removed.
std::vector<ValueId> values_written_for(Context& context,
                                        const std::vector<LabelId>& persons_labels);

// One stored version of a fact or a claim.
struct FactVersion {
  std::string key;
  Authority authority;
  bool is_personal;  // Whether any version of its key is `pii`.
  Owner owner;
  bool is_hidden = false;  // A pending erasure hides some or all of it.
};
// Visits those of every branch, with their values as they are stored.
void for_each_fact_version(Context& context, const std::vector<LabelId>& persons_labels,
                           const std::function<void(const FactVersion&, std::string_view)>& visit);

}  // namespace ctxvc
