// The last stage of a `RuledDraft`: checking its state against the policy, and recording the
// commit.

#include <algorithm>

#include "base/error.h"
#include "engine/context/writing/deadlines.h"
#include "engine/context/writing/ruled_draft.h"
#include "engine/repository/catalog/child_index.h"
#include "engine/repository/graph/checkpoint.h"
#include "engine/repository/history/attaching.h"

namespace ctxvc {
namespace {

// The jobs run this long after a write, so that a burst of writes causes one run.
constexpr Duration kJobsDelay = std::chrono::milliseconds(500);

std::string encode_pins(const Reading& reading) {
  return reading.lineage() ? reading.lineage()->encode_pins() : "";
}

[[noreturn]] void refuse_for(const std::vector<policy::Finding>& findings) {
  constexpr size_t kShownMax = 5;
  std::string text;
  for (size_t i = 0; i < std::min(findings.size(), kShownMax); ++i) {
    text.append(i == 0 ? "" : " Also: ").append(findings[i].message);
  }
  if (findings.size() > kShownMax)
    text += fmt::format(" And {} more.", findings.size() - kShownMax);
  refuse("the policy refuses this write, and nothing was changed: {}", text);
}

}  // namespace

// Applies `apply_policy` to the facts that the draft wrote, which a merge may have brought from
// under another policy. With `all`, as after a change of policy, it applies to every fact.
void RuledDraft::conform_facts(const policy::Policy& rules, bool all) {
  const auto conform = [&](const std::string& key, const Fact& fact) {
    Fact conformed = fact;
    apply_policy(rules, key, conformed);
    if (conformed == fact) return;
    draft_.apply(FactChange{key, std::make_shared<const Fact>(std::move(conformed))});
  };
  const State state = draft_.state();
  if (all) {
    for (const auto& [key, fact] : state.facts()) conform(key, *fact);
    return;
  }
  for (const std::string& key : written_keys()) {
    if (const Fact* fact = state.fact(key)) conform(key, *fact);
  }
}

void RuledDraft::judge(const policy::Policy& rules, Checks checks) {
  const auto moves = static_cast<policy::Moves>(checks);
  const Reading before = reading_of(draft_.before());
  const auto check = [&](const State& state, std::span<const std::string> keys) {
    const Reading after = reading_of(state);
    const auto findings = check_write(rules, before.facts(), after.facts(), keys, moves);
    if (!findings.empty()) refuse_for(findings);
  };
  if (const auto keys = written_keys(); !keys.empty()) check(draft_.state(), keys);
  // Refuse a claim that the policy would reject if a person accepted it.
  for (const Change& change : draft_.changes()) {
    const auto* claim = std::get_if<ClaimChange>(&change);
    if (claim == nullptr || !claim->fact || checks != Checks::kOneStep) continue;
    State accepted = draft_.state();
    accepted.apply(FactChange{claim->key, claim->fact});
    check(accepted, {&claim->key, 1});
  }
}

bool RuledDraft::has_new_pins(const Reading& after) const {
  return encode_pins(after) != context().values().text(draft_.before().document(Document::kPins));
}

void RuledDraft::pin_ancestors(const Reading& after) {
  const ChildIndex children = engine_.repository.children();
  const State& state = draft_.state();
  if (state.document(Document::kInherits) != draft_.before().document(Document::kInherits)) {
    for (const Link& link : links_of(context(), state)) {
      children.add_link(context(), link.context, {link.rev, link.canary});
    }
  }
  if (!has_new_pins(after)) return;
  const std::vector<Pin> known = pins_of(context(), state);
  for (const Ancestor& ancestor : after.ancestors()) {
    const auto pin = std::ranges::find(known, ancestor.id, &Pin::context);
    if (pin == known.end()) {
      children.add_link(context(), ancestor.name);
      ChildIndex::add_pin(context(), ancestor.id);
    }
    if (pin == known.end() || pin->commit != ancestor.version->commit->id) {
      context().require_kept(ancestor.rewrite_count, ancestor.version->commit.get());
    }
  }
  draft_.apply(DocumentChange{Document::kPins, draft_.values().add(encode_pins(after))});
}

bool RuledDraft::policy_has_changed(const Reading& after) const {
  const bool has_new_policy =
      draft_.state().document(Document::kPolicy) != draft_.before().document(Document::kPolicy);
  if (!draft_.parent() || (!has_new_policy && !has_new_pins(after))) return false;
  const CommitPtr& parent = draft_.parent()->commit;
  return Reading(engine_, context(), {parent, parent->time}).policy_text() != after.policy_text();
}

VersionPtr RuledDraft::finish(Checks checks, std::string message, std::string metadata) {
  static_assert(static_cast<policy::Moves>(Checks::kValuesOnly) == policy::Moves::kAnywhere);
  const Reading after = reading();
  const PolicyPtr rules = after.policy();
  if (checks != Checks::kNone) {
    for (const ContextHooks* hooks : engine_.hooks) hooks->before_checks(*this, *rules);
    judge(*rules, checks);
    for (const ContextHooks* hooks : engine_.hooks) hooks->after_checks(*this, *rules);
    conform_facts(*rules, policy_has_changed(after));
  }
  pii_filter().pass(message, "the commit's message");
  pii_filter().pass(metadata, "the metadata");
  pii_filter().pass_files(draft_);
  // These come last, since a refusal must leave the context unchanged.
  settle_attachments(draft_);
  pin_ancestors(after);
  // A saver of 0.1.0 may still be in use.
  graph::mark_if_format_1_checkpoint(context(), metadata);
  draft_.describe(writer_.origin, writer_.author, std::move(message), std::move(metadata));
  VersionPtr version = draft_.finish(next_deadline(*rules, after));
  if (rules->has_jobs && writer_.origin == Origin::kCaller && draft_.branch().name == kMainBranch) {
    context().run_jobs_by(version->commit->time + kJobsDelay);
  }
  journal_.serial = version->commit->serial;
  journal_.author = version->commit->author;
  write_entry(version->commit->time, version->commit->metadata);
  return version;
}

void RuledDraft::finish_without_commit() {
  journal_.author = draft_.values().share(writer_.author);
  journal_.serial = draft_.values().keep();
  write_entry(draft_.moment().time, ValueId::kNone);
}

void RuledDraft::write_entry(Time time, ValueId metadata) {
  journal_.time = time;
  journal_.branch = draft_.branch().name;
  journal_.notices = pii_filter().notices();
  point_into_metadata(journal_, metadata, context().values().text(metadata));
  write_journal(context(), journal_);
}

}  // namespace ctxvc
