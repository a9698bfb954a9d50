#include "engine/database/database.h"
#include "engine/prompt/render/offered_prompt.h"
#include "engine/repository/history/revision.h"

namespace ctxvc {

Rendered Database::render(std::string_view context, std::string_view rev,
                          const render::Options& options) {
  render::check(options);
  return engine_.run([&] {
    const Transaction transaction = repository_->open(context);
    const Revision revision = ctxvc::resolve(*transaction, rev, transaction.now());
    return render_locked(Reading(engine_, *transaction, revision),
                         revision.is_branch ? std::optional(rev) : std::nullopt, options);
  });
}

Rendered Database::render_locked(const Reading& reading, std::optional<std::string_view> branch,
                                 const render::Options& options) {
  const bool is_branch = branch.has_value();
  const PolicyPtr policy = reading.policy();
  policy::Report report = validate_locked(reading, *policy, is_branch);
  std::optional<render::Prompt> prompt;
  if (report.errors.empty()) {
    const Serial journal = is_branch ? reading.context().last_serial() : Serial::kNone;
    prompt = renderer_.render(reading, *policy, std::move(report.warnings), journal, options);
  }
  if (is_branch) {
    for (const auto& each : modules_) {
      if (!prompt && each->wants_fallback(reading, *policy))
        prompt = each->render_fallback(reading, *policy, options);
    }
    for (const auto& each : modules_)
      each->observe_render(reading, *policy, options, prompt ? &*prompt : nullptr);
    if (prompt) render::remember_offered(reading, *branch, *prompt);
  }
  if (!prompt) return Validated{reading.commit().id, std::move(report)};
  return std::move(*prompt);
}

}  // namespace ctxvc
