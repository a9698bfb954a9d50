#include "engine/modules/rollouts/module.h"

#include "engine/context/writing/report.h"
#include "engine/modules/rollouts/breaker.h"
#include "engine/modules/rollouts/minimal.h"
#include "engine/prompt/render/receipt.h"

namespace ctxvc::rollouts {

namespace {

// Renders the prompt with the shadow canaries served. Empty if that state is red, or the render
// fails.
std::optional<render::Prompt> shadow_of(Engine& engine, const render::Renderer& renderer,
                                        const Reading& served, const render::Options& options) {
  try {
    Context& context = served.context();
    const Time now = served.moment().time;
    const Reading reading(
        engine, context, context.version(served.commit().serial), now,
        std::make_shared<Lineage>(Lineage::in_shadow(engine, context, served.state(), now)));
    const PolicyPtr policy = reading.policy();
    policy::Report report = report_on(reading, *policy);
    if (!report.errors.empty()) return std::nullopt;
    return renderer.render(reading, *policy, std::move(report.warnings), context.last_serial(),
                           options);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

// The lineage that a reply's prompt read. The links may have changed between the prompt and the
// reply, so the receipt's pins are used if there is a receipt.
Lineage lineage_of_reply(Engine& engine, Context& context, const Commit& reply) {
  const ValuePtr metadata = context.values().readable(reply.metadata);
  try {
    if (const json::View attached =
            metadata ? json::View(metadata->bytes)["receipt"] : json::View()) {
      const auto receipt = render::Receipt::parse(attached);
      std::vector<Pin> pins;
      pins.reserve(receipt.inherited.size());
      for (const auto& read : receipt.inherited) pins.push_back(read.pin);
      if (const CommitPtr read = find_commit(context, receipt.own.pin.commit))
        return Lineage::retraced(engine, context, context.version(read->serial)->state, pins);
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid) throw;
  }
  const VersionPtr version = context.version(reply.serial);
  return Lineage::retraced(engine, context, version->state, pins_of(context, version->state));
}

}  // namespace

RolloutsModule::RolloutsModule(const ModuleSetup& setup)
    : engine_(setup.engine),
      renderer_(setup.renderer),
      metrics_{CountStore(engine_.repository.counters())},
      controller_(engine_, metrics_, setup.warn) {}

Outcome<Rollout> RolloutsModule::rollout(const RolloutRequest& request) {
  return engine_.run([&] { return rollouts::rollout(engine_, metrics_.count_store, request); });
}

std::optional<policy::Section> RolloutsModule::policy_section() const {
  return policy::Section{"breaker", policy::read_breaker};
}

void RolloutsModule::add_tasks(std::vector<Task>& tasks) {
  tasks.push_back(
      {"controlling rollouts", RolloutController::kPause, [this](auto&) { controller_.step(); }});
}

void RolloutsModule::after_tasks() { controller_.finish(); }

bool RolloutsModule::picks_canary(const Link& link, std::string_view reader) const {
  // The canary is part of the hash, so each rollout picks a different set of contexts first.
  const Digest hash = sha256({Encoder().text(link.context).text(link.canary).text(reader).take()});
  return static_cast<double>(Decoder(hash.view()).fixed() >> 32) < link.percent / 100 * 0x1p32;
}

void RolloutsModule::count(std::span<const ResolvedLink> resolved_links, const Counts::Arm& arm,
                           Time now) {
  for (const ResolvedLink& resolved : resolved_links) {
    if (resolved.link.canary.empty()) continue;
    Counts counts{.since = now};
    (resolved.serves_canary() ? counts.canary : counts.stable) = arm;
    metrics_.count_store.add(rollout_of(resolved), resolved.holder, counts);
  }
}

void RolloutsModule::observe_write(const Reading& before, WriteEnd end, std::span<const Decision>) {
  count(resolved_links_of(before),
        {.accepted = raw(end == WriteEnd::kAccepted), .refused = raw(end == WriteEnd::kRefused)},
        before.moment().time);
}

void RolloutsModule::observe_validation(const Reading& reading, const policy::Policy& policy,
                                        const policy::Report& report) {
  const bool is_red = !report.errors.empty();
  count(resolved_links_of(reading), {.validations = 1, .red = raw(is_red)}, reading.moment().time);
  feed_breaker(metrics_.circuits, reading, policy, is_red);
}

void RolloutsModule::observe_render(const Reading& reading, const policy::Policy&,
                                    const render::Options& options, const render::Prompt* served) {
  const auto is_shadowed = [](const ResolvedLink& resolved) {
    return resolved.is_picked && resolved.link.shadow;
  };
  if (std::ranges::none_of(resolved_links_of(reading), is_shadowed)) return;
  const std::optional<render::Prompt> shadow = shadow_of(engine_, renderer_, reading, options);
  const bool is_same = shadow && served != nullptr
                           ? shadow->text == served->text && shadow->system == served->system &&
                                 shadow->messages == served->messages
                           : !shadow && served == nullptr;
  const Counts counts{.since = reading.moment().time,
                      .canary = {.validations = 1, .red = raw(!shadow)},
                      .shadowed = 1,
                      .differences = raw(!is_same)};
  for (const ResolvedLink& resolved : resolved_links_of(reading)) {
    if (is_shadowed(resolved))
      metrics_.count_store.add(rollout_of(resolved), resolved.holder, counts);
  }
}

void RolloutsModule::observe_feedback(const Transaction& transaction, const Commit& reply,
                                      bool is_success) {
  count(lineage_of_reply(engine_, *transaction, reply).resolved_links,
        {.successes = raw(is_success), .failures = raw(!is_success)}, transaction.now());
}

void RolloutsModule::observe_relink(const ContextId& holder, const Link& before) {
  const auto summary = before.canary.empty() ? std::nullopt : engine_.repository.summary_of(holder);
  const auto id =
      summary ? rollout_of(engine_, holder, summary->is_inherited, before) : std::nullopt;
  if (id) drop_if_over(engine_, metrics_.count_store, *id);
}

bool RolloutsModule::wants_fallback(const Reading& reading, const policy::Policy& policy) {
  const auto breaker = policy.sections.find<policy::Breaker>();
  return breaker && !breaker->minimal.empty() && metrics_.circuits.is_open(policy_circuit(reading));
}

std::optional<render::Prompt> RolloutsModule::render_fallback(
    const Reading& reading, const policy::Policy& policy, const render::Options& options) const {
  return render_minimal(engine_, renderer_, reading, policy, options);
}

std::unique_ptr<Module> make_module(const ModuleSetup& setup) {
  return std::make_unique<RolloutsModule>(setup);
}

}  // namespace ctxvc::rollouts
