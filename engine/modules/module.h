#pragma once

#include <stop_token>

#include "base/type_map.h"
#include "engine/context/policy/judge.h"
#include "engine/context/reading/journal_views.h"
#include "engine/modules/job.h"
#include "engine/prompt/render/render.h"

namespace ctxvc {

namespace jobs {
class Model;
}

// Writes a line to the log. The line must hold no user's text. Thread-safe.
using LogLine = std::function<void(const std::string&)>;

// Background work with a thread of its own. It runs at the start, and again after each pause.
struct Task {
  std::string_view name;  // For the log.
  Duration pause;
  std::function<void(const std::stop_token&)> step;
};

// What a module's constructor receives. Everything but `settings` outlives the module.
struct ModuleSetup {
  Engine& engine;
  const render::Renderer& renderer;
  http_client::Client& http;
  std::shared_ptr<jobs::Model> model;  // Null unless one is configured.
  const TypeMap& settings;
  LogLine warn;
};

// An optional feature. The rest of the engine knows it only through these methods, and no module
// knows another. Each folder beside this file defines `make_module` in a namespace of its name.
class Module : public ContextHooks, public render::Hooks {
 public:
  // Each of these three is called once, at start-up.
  virtual std::optional<policy::Section> policy_section() const { return std::nullopt; }
  virtual void add_jobs(std::vector<std::unique_ptr<jobs::Job>>&) {}
  virtual void add_tasks(std::vector<Task>&) {}
  // Called once the background tasks have stopped.
  virtual void after_tasks() {}

  // The next three observers are called under the context's lock. Validations and renders are
  // reported only for a branch, because an old revision says nothing about the present. Each render
  // starts with a validation.
  virtual void observe_validation(const Reading&, const policy::Policy&, const policy::Report&) {}
  // `served` is null if the state was red.
  virtual void observe_render(const Reading&, const policy::Policy&, const render::Options&,
                              const render::Prompt* /*served*/) {}
  virtual void observe_feedback(const Transaction&, const Commit& /*reply*/, bool /*is_success*/) {}
  // Whether a red state should get the prompt of `render_fallback`, rather than a refusal.
  virtual bool wants_fallback(const Reading&, const policy::Policy&) { return false; }

  // Empty if the module has no fallback prompt. `why` also calls this, at any revision.
  virtual std::optional<render::Prompt> render_fallback(const Reading&, const policy::Policy&,
                                                        const render::Options&) const {
    return std::nullopt;
  }
  // Called after a caller has changed or removed a link of the context `holder`. No lock is held.
  virtual void observe_relink(const ContextId& /*holder*/, const Link& /*before*/) {}
  // The alerts about a prefix as a whole that began after a time, oldest first.
  virtual std::vector<NoticeView> alerts_about(std::string_view /*prefix*/, Time /*after*/) {
    return {};
  }
};

// Creates each module that is in the build.
std::vector<std::unique_ptr<Module>> make_modules(const ModuleSetup& setup);

}  // namespace ctxvc
