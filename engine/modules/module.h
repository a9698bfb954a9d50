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

// Writes a line to the log. The line must hold nothing of a user's. Thread-safe.
using LogLine = std::function<void(const std::string&)>;

// Background work with a thread of its own. It runs at the start, and again after each pause.
struct Task {
  std::string_view name;  // For the log.
  Duration pause;
  std::function<void(const std::stop_token&)> step;
};

// What a module is made with. All but `settings` outlive the module.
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
  // Each of these is asked once.
  virtual std::optional<policy::Section> policy_section() const { return std::nullopt; }
  virtual void add_jobs(std::vector<std::unique_ptr<jobs::Job>>&) {}
  virtual void add_tasks(std::vector<Task>&) {}
  // Once its tasks have stopped.
  virtual void after_tasks() {}

  // These are called under the context's lock, and only for a branch, because looking at an old
  // revision says nothing of the present. Each render starts with a validation.
  virtual void observe_validation(const Reading&, const policy::Policy&, const policy::Report&) {}
  // `served` is null if the state was red.
  virtual void observe_render(const Reading&, const policy::Policy&, const render::Options&,
                              const render::Prompt* /*served*/) {}
  virtual void observe_feedback(const Transaction&, const Commit& /*reply*/, bool /*is_success*/) {}
  // Whether a red state should get the prompt of `render_fallback`, rather than a refusal.
  virtual bool wants_fallback(const Reading&, const policy::Policy&) { return false; }

  // Empty if the module has no such prompt. `why` asks for it too, at any revision.
  virtual std::optional<render::Prompt> render_fallback(const Reading&, const policy::Policy&,
                                                        const render::Options&) const {
    return std::nullopt;
  }
  // A caller has changed or removed this link of the holder's. No lock is held.
  virtual void observe_relink(const ContextId& /*holder*/, const Link& /*before*/) {}
  // The alerts about a prefix as a whole that began after a time, oldest first.
  virtual std::vector<NoticeView> alerts_about(std::string_view /*prefix*/, Time /*after*/) {
    return {};
  }
};

// One of each that the build has.
std::vector<std::unique_ptr<Module>> make_modules(const ModuleSetup& setup);

}  // namespace ctxvc
