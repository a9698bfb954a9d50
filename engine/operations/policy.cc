#include "engine/operations/policy.h"

#include "base/error.h"
#include "engine/health/observe.h"
#include "engine/rules/report.h"

namespace ctxvc {

Outcome<Committed> set_policy(Engine& engine, std::string_view context, std::string_view yaml,
                              std::string_view name, const WriteOptions& options) {
  yaml = without_bom(yaml);
  engine.policies().get(yaml, name.empty() ? "the policy" : utf8_prefix(name, 200));
  return perform(
      engine,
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
}

PolicyText show_policy(Engine& engine, std::string_view context, std::string_view rev) {
  const Handle handle = engine.open(context);
  const Reading reading(engine, *handle, resolve(*handle, rev, handle.now()));
  PolicyText text{reading.commit().id, std::string(reading.policy_text())};
  try {
    text.fields_schema = fields_as_json_schema(*reading.policy());
  } catch (const Error& error) {
    // One that an erasure has broken must still be shown, so that it can be mended.
    if (error.code() != ErrorCode::kInvalid) throw;
  }
  return text;
}

Validated validate(Engine& engine, std::string_view context, std::string_view rev) {
  const Handle handle = engine.open(context);
  const Revision revision = resolve(*handle, rev, handle.now());
  const Reading reading(engine, *handle, revision);
  const PolicyPtr policy = reading.policy();
  policy::Report report = report_on(reading, *policy);
  if (revision.is_branch) health::observe_validation(engine, reading, *policy, report);
  return {reading.commit().id, std::move(report)};
}

}  // namespace ctxvc
