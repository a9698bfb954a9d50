#include "base/error.h"
#include "engine/context/writing/report.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"

namespace ctxvc {

void check_policy(Engine& engine, std::string_view yaml, std::string_view name,
                  std::string_view within) {
  const PolicyPtr parsed = engine.policies.parse(yaml, name);
  // The pattern gives each context the start of its own name, so only a short one reaches out.
  const auto segments = [](std::string_view it) {
    return std::ranges::count(it, '/') + (it.ends_with('/') ? 0 : 1);
  };
  if (const std::string& from = parsed->rendering.recall_from;
      !from.empty() && segments(from) < segments(within))
    fail(ErrorCode::kDenied, "the policy's `recall_from` must be under {}", in_quotes(within));
}

Outcome<Committed> Database::set_policy(std::string_view context, std::string_view yaml,
                                        std::string_view name, const WriteOptions& options,
                                        std::string_view within) {
  return engine_.run([&] {
    yaml = without_bom(yaml);
    check_policy(engine_, yaml, name.empty() ? "the policy" : utf8_prefix(name, 200), within);
    return perform(
        engine_,
        {.context = context,
         .options = options,
         .may_create = true,
         .identity = {"policy", yaml},
         .edit = [&](RuledDraft& ruled) -> EditResult {
           Draft& draft = ruled.draft();
           const ValueId current = draft.state().document(Document::kPolicy);
           if (draft.parent() && ruled.context().values().text(current) == yaml) {
             return Unchanged{};
           }
           draft.apply(DocumentChange{Document::kPolicy, draft.values().add(std::string(yaml))});
           return Edited{};
         }});
  });
}

PolicyText Database::show_policy(std::string_view context, std::string_view rev) {
  return engine_.run([&] {
    const Transaction transaction = repository_->open(context);
    const Reading reading(engine_, *transaction,
                          ctxvc::resolve(*transaction, rev, transaction.now()));
    PolicyText text{reading.commit().id, std::string(reading.policy_text())};
    try {
      text.fields_schema = fields_as_json_schema(*reading.policy());
    } catch (const Error& error) {
      // A policy that an erasure has broken must still be shown, so that it can be fixed.
      if (error.code() != ErrorCode::kInvalid) throw;
    }
    return text;
  });
}

Validated Database::validate(std::string_view context, std::string_view rev) {
  return engine_.run([&] {
    const Transaction transaction = repository_->open(context);
    const Revision revision = ctxvc::resolve(*transaction, rev, transaction.now());
    const Reading reading(engine_, *transaction, revision);
    const PolicyPtr policy = reading.policy();
    policy::Report report = report_on(reading, *policy);
    if (revision.is_branch) {
      for (const auto& each : modules_) each->observe_validation(reading, *policy, report);
    }
    return Validated{reading.commit().id, std::move(report)};
  });
}

}  // namespace ctxvc
