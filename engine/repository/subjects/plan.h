#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/repository/subjects/person.h"
#include "engine/text/redaction/redactor.h"

namespace ctxvc {

// A value of the person's whose copies stay, since they may be about someone else.
struct LeftValue {
  enum class Reason : uint8_t { kShort, kCommon, kUntrusted, kSharedContext, kHeldByOthers };

  std::string key;  // Empty for the subject's id.
  std::string text;
  Reason reason;
};

// All that a case needs in order to search. It is stored until the search is over, since the
// person's contexts, which it was read from, may be gone before that.
struct CasePlan {
  struct Entry {
    std::vector<LabelId> labels;
    bool is_dropped = false;
  };

  std::string scope;
  std::string tenant;
  std::string subject;  // Empty for a case that has only texts.
  privacy::Bounds bounds = privacy::Bounds::kWholeWords;
  std::vector<std::string> given;  // These are always cut.
  // The id and the personal values, each with its facts' keys. They are cut unless another subject
  // holds them.
  std::map<std::string, std::set<std::string>> personal;
  std::map<ContextId, Entry> contexts;
  // The person's values that another erasure hides, which no answer may show. This is not stored.
  std::set<std::string> hidden;

  // `given` and `personal`.
  std::vector<std::string> texts() const;
  std::set<ContextId> dropped() const;

  std::string encode() const;
  static CasePlan decode(std::string_view bytes);
};

// Fills in the plan's part about the person, whose id is `plan.subject`, and returns the values
// that it rules out. It only reads.
std::vector<LeftValue> plan_for(Repository& repository, const Person& person, CasePlan& plan);

// Whether the context has a label that is not the person's, and that no pending erasure hides.
bool is_about_others(const Context& context, const CasePlan& plan);

// Which of the plan's personal texts another subject holds in this context: in a `pii` fact, under
// the same key, or as the whole value of a fact.
std::set<std::string> held_by_others(Context& context, const CasePlan& plan,
                                     const privacy::Redactor& all_texts);

}  // namespace ctxvc
