#include "engine/context/writing/report.h"
#include "engine/database/database.h"
#include "engine/database/embeddings/embedder.h"
#include "engine/modules/transcript.h"
#include "engine/prompt/render/offered_prompt.h"
#include "engine/repository/history/revision.h"

namespace ctxvc {
namespace {

// A branch that has moved on from `commit` is still read as a branch, at the present time.
Revision revision_at(const Transaction& transaction, std::string_view rev,
                     const std::optional<CommitId>& commit) {
  Revision revision = resolve(*transaction, rev, transaction.now());
  if (commit && revision.commit->id != *commit)
    revision.commit = resolve(*transaction, commit->hex(), transaction.now()).commit;
  return revision;
}

}  // namespace

Rendered Database::render(std::string_view context, std::string_view rev,
                          const render::Options& options) {
  render::check(options);
  return render_commit(context, rev, std::nullopt, options);
}

Rendered Database::render_commit(std::string_view context, std::string_view rev,
                                 const std::optional<CommitId>& commit,
                                 const render::Options& options) {
  auto begun = engine_.run([&] {
    const Transaction transaction = repository_->open(context);
    const Revision revision = revision_at(transaction, rev, commit);
    return begin_render(Reading(engine_, *transaction, revision),
                        revision.is_branch ? std::optional(rev) : std::nullopt, options);
  });
  if (const auto* paused = std::get_if<PausedRender>(&begun))
    return resume_render(*paused, context, rev, options);
  return std::get<Rendered>(std::move(begun));
}

std::variant<Rendered, Database::PausedRender> Database::begin_render(
    const Reading& reading, std::optional<std::string_view> branch,
    const render::Options& options) {
  if (!embeds_queries()) return render_locked(reading, branch, options);
  // Most renders rank nothing, which is known only well into one.
  struct Pause : std::exception {};
  PausedRender paused{reading.commit().id};
  const auto pause = [&](std::string_view question) -> std::optional<search::Meaning> {
    paused.question = jobs::Mask(reading, *reading.policy())(question);
    throw Pause();
  };
  try {
    return render_locked(reading, branch, options, pause);
  } catch (const Pause&) {
    return paused;
  }
}

Rendered Database::resume_render(const PausedRender& paused, std::string_view context,
                                 std::string_view rev, render::Options options) {
  options.meaning_of = [meaning = embedder_->endpoint().embed_query(paused.question)](auto) {
    return meaning;
  };
  return engine_.run([&] {
    const Transaction transaction = repository_->open(context);
    const Revision revision = revision_at(transaction, rev, paused.commit);
    return render_locked(Reading(engine_, *transaction, revision),
                         revision.is_branch ? std::optional(rev) : std::nullopt, options);
  });
}

Rendered Database::render_locked(const Reading& reading, std::optional<std::string_view> branch,
                                 const render::Options& options, const render::Embed& pause) {
  const bool is_branch = branch.has_value();
  const PolicyPtr policy = reading.policy();
  policy::Report report = report_on(reading, *policy);
  std::optional<render::Prompt> prompt;
  if (report.errors.empty()) {
    const Serial journal = is_branch ? reading.context().last_serial() : Serial::kNone;
    render::Options pausing = options;
    if (pause) pausing.meaning_of = pause;
    prompt = renderer_.render(reading, *policy, report.warnings, journal, pausing);
  }
  // The modules hear of it only now, so that a render that pauses counts once.
  if (is_branch) {
    for (const auto& each : modules_) each->observe_validation(reading, *policy, report);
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
