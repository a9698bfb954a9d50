#include "engine/operations/render.h"

#include "engine/health/observe.h"
#include "engine/render/minimal.h"
#include "engine/render/render.h"
#include "engine/rules/report.h"

namespace ctxvc {

std::variant<render::Prompt, Validated> render_prompt(Engine& engine, std::string_view context,
                                                      std::string_view rev,
                                                      const render::Options& options) {
  render::check(options);
  const Handle handle = engine.open(context);
  const Revision revision = resolve(*handle, rev, handle.now());
  const Reading reading(engine, *handle, revision);
  const PolicyPtr policy = reading.policy();
  policy::Report report = report_on(reading, *policy);
  const Serial journal = revision.is_branch ? handle->header().last_serial : Serial::kNone;
  if (revision.is_branch) health::observe_validation(engine, reading, *policy, report);

  std::optional<render::Prompt> prompt;
  if (report.errors.empty()) {
    prompt = render::render(reading, *policy, std::move(report.warnings), journal, options,
                            engine.tokenizer());
  } else if (revision.is_branch && health::serves_minimal(engine, reading, *policy)) {
    prompt = render::render_minimal(engine, reading, *policy, options);
  }
  if (revision.is_branch) {
    const render::Prompt* served = prompt ? &*prompt : nullptr;
    health::observe_render(engine, reading, *policy, options, served);
  }
  if (!prompt) return Validated{reading.commit().id, std::move(report)};
  return std::move(*prompt);
}

}  // namespace ctxvc
