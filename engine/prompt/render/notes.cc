#include "engine/prompt/render/notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "engine/prompt/render/text.h"
#include "engine/repository/graph/checkpoint.h"
#include "engine/repository/history/journal.h"

namespace ctxvc::render {
namespace {

// A conflict is news for this many writes.
constexpr uint64_t kRecentWrites = 64;
constexpr size_t kEntriesReadMax = 256;
constexpr size_t kConflictsMax = 5;

void add_positions(Notes& notes, const Reading& reading, const policy::Policy& policy) {
  for (const policy::Task& task : policy.tasks) {
    const std::optional<FactView> fact = reading.live_fact(task.key);
    if (!fact || is_personal(reading, policy, task.key)) continue;
    const policy::Step* step = task.step(json::View(fact->value->bytes));
    if (step == nullptr) continue;
    notes.lines.push_back(element(
        "position",
        attribute("task", task.key) + attribute("step", step->name) + trust_mark(fact->trust) +
            attribute("next", fmt::format("{}", fmt::join(step->next, ", "))),
        step->description));
  }
}

// Names no value: the one that stands is among the facts, and the other must not be used.
std::string settled(const Decision& decision) {
  const bool kept = decision.verdict == Decision::Verdict::kKept;
  const Decision::Side& winner = kept ? decision.standing : decision.offered;
  const Decision::Side& loser = kept ? decision.offered : decision.standing;
  return element("conflict", attribute("key", decision.key),
                 decision.ground == Decision::Ground::kResolved
                     ? "Settled by a person."
                     : fmt::format("Settled: the value from {} stands over one from {}.",
                                   name_of(winner.authority), name_of(loser.authority)));
}

void add_conflicts(Notes& notes, const Reading& reading, Serial last) {
  if (reading.state().facts().empty()) return;
  const Serial commit = reading.commit().serial;
  std::vector<Decision> in_force;
  size_t entries = 0;
  const auto visit = [&](const JournalEntry& entry) {
    for (const Decision& decision : entry.decisions) {
      if (decision.verdict == Decision::Verdict::kHeld) continue;
      const bool kept = decision.verdict == Decision::Verdict::kKept;
      const Fact* fact = reading.state().fact(decision.key);
      if (fact == nullptr || fact->value != (kept ? decision.standing : decision.offered).value ||
          !is_live(*fact, reading.moment()) || !reading.readable(fact->value)) {
        continue;
      }
      std::erase_if(in_force, [&](const Decision& other) { return other.key == decision.key; });
      if (in_force.size() == kConflictsMax) in_force.erase(in_force.begin());
      in_force.push_back(decision);
      if (entry.serial > commit) notes.journal = entry.serial;
    }
    return ++entries < kEntriesReadMax;
  };
  read_journal(reading.context(), Serial{raw(commit) - std::min(raw(commit), kRecentWrites)},
               std::max(last, commit), visit);
  for (const Decision& decision : in_force) notes.lines.push_back(settled(decision));
}

}  // namespace

std::string element(std::string_view tag, std::string_view attributes, std::string_view text) {
  return fmt::format("<{0}{1}>{2}</{0}>\n", tag, attributes, escaped_line(text));
}

bool is_private_channel(const Reading& reading, const policy::Policy& policy,
                        const std::string& key) {
  if (!graph::is_thread(reading.context()) || policy.field(key) != nullptr) return false;
  const Fact* fact = reading.state().fact(key);
  return fact != nullptr && graph::is_channel(reading.context().values(), *fact);
}

bool is_personal(const Reading& reading, const policy::Policy& policy, const std::string& key) {
  std::vector<const std::string*> waiting = {&key};
  std::unordered_set<const Fact*> followed;
  while (!waiting.empty()) {
    const std::string& name = *waiting.back();
    waiting.pop_back();
    const auto is_marked_in = [&](const State& state) {
      const Fact* fact = state.fact(name);
      if (fact != nullptr && !fact->derived_from.empty() && followed.insert(fact).second) {
        for (const Input& input : fact->derived_from) waiting.push_back(&input.name);
      }
      return fact != nullptr && fact->pii;
    };
    const policy::Field* field = policy.field(name);
    if ((field != nullptr && field->pii) || is_marked_in(reading.state())) return true;
    for (const Ancestor& ancestor : reading.ancestors()) {
      if (is_marked_in(ancestor.version->state)) return true;
    }
  }
  return false;
}

std::string trust_mark(Trust trust) {
  return attribute("trust", trust == Trust::kVerified ? "" : name_of(trust));
}

Notes notes_on(const Reading& reading, const policy::Policy& policy,
               const std::vector<policy::Finding>& warnings, Serial journal,
               std::span<const Hooks* const> hooks, const PartRenderer& part_renderer) {
  Notes notes;
  const auto add = [&](std::string_view rule, std::string_view tag, std::string_view text) {
    for (const policy::Finding& finding : warnings) {
      if (finding.rule != rule) continue;
      notes.lines.push_back(
          element(tag, attribute("key", finding.key), text.empty() ? finding.message : text));
    }
  };
  add("hold", "hold", "");
  add_positions(notes, reading, policy);
  add("critical", "warning", "Another source disputes this, and a person has yet to decide.");
  add("max_age", "warning", "This is old, and may be out of date.");
  for (const Hooks* each : hooks) each->add_warnings(reading, policy, notes.lines);
  add_conflicts(notes, reading, journal);
  for (const Hooks* each : hooks) each->add_hints(reading, policy, part_renderer, notes.lines);
  return notes;
}

}  // namespace ctxvc::render
