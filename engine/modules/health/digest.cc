#include "engine/modules/health/digest.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/error.h"
#include "engine/modules/health/survey.h"
#include "engine/prompt/render/receipt.h"
#include "engine/repository/history/notes.h"
#include "engine/repository/listing/contexts.h"
#include "engine/repository/objects/note.h"

namespace ctxvc::health {
namespace {

using Group = FeedbackDigest::Group;
using Kind = FeedbackKind;

constexpr size_t kContextsMax = 100'000;
constexpr size_t kNotesMax = 200'000;
constexpr size_t kRepliesMax = 10'000;
constexpr size_t kGroupsMax = 100'000;
constexpr size_t kGroupsShownMax = 50;
constexpr size_t kExamplesMax = 3;
constexpr size_t kExampleBytesMax = 500;
constexpr size_t kUsualContextsMax = 500;
constexpr size_t kUsualSerialsMax = 20'000;

struct Report {
  Kind kind;
  std::string key;
  std::string text;
  Time time;
};

std::string shortened(std::string text) {
  if (text.size() <= kExampleBytesMax) return text;
  size_t end = kExampleBytesMax;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end) + "…";
}

std::optional<Report> report_in(Context& context, const Note& note) {
  const json::View body = json::View(context.values().text(note.content))["feedback"];
  const auto& names = kFeedbackKindNames;
  const auto* name = std::ranges::find(names, body["kind"].text());
  if (name == names.end()) return std::nullopt;
  return Report{static_cast<Kind>(name - names.begin()), body["key"].text(),
                shortened(body["text"].text()), note.time};
}

json::View receipt_on(Context& context, const Commit& commit) {
  return json::View(context.values().text(commit.metadata))["receipt"];
}

std::optional<render::Receipt> parsed_receipt(json::View attached) {
  if (!attached) return std::nullopt;
  try {
    return render::Receipt::parse(attached);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A receipt comes from a caller, so its pins are checked against history: `before` are the pins of
// the commit that the prompt read, and `after` those of the reply. A pin that is not in `before` is
// replaced by the reply's, which differs from it if the ancestor moved twice in between.
std::vector<Pin> vouched(const render::Receipt& receipt, const std::vector<Pin>& before,
                         const std::vector<Pin>& after) {
  std::vector<Pin> pins;
  for (const auto& [pin, epoch] : receipt.inherited) {
    const auto earlier = std::ranges::find(before, pin.context, &Pin::context);
    const auto later = std::ranges::find(after, pin.context, &Pin::context);
    if (earlier != before.end() && earlier->commit == pin.commit) {
      pins.push_back(pin);
    } else if (later != after.end()) {
      pins.push_back(*later);
    }
  }
  return pins;
}

// A receipt lists only the authority of an inherited fact's source. This looks up the whole source.
std::string whole_source(std::string listed, const std::string& key, const LineagePtr& lineage) {
  if (!lineage || listed.find(':') != std::string::npos) return listed;
  for (const Ancestor& ancestor : lineage->ancestors) {
    const Fact* fact = ancestor.version->state.fact(key);
    if (fact == nullptr || name_of(fact->authority) != listed) continue;
    ancestor.borrow([&](Context& it) { listed = source_of(it.values(), *fact); });
    break;
  }
  return listed;
}

// The z-score of a two-proportion test: how much more often a fact or source was in the failed
// prompts than in the others.
double excess(double in_failed, double failed, double in_others, double others) {
  if (others == 0 || in_failed + in_others >= failed + others) return 0;
  const double share = (in_failed + in_others) / (failed + others);
  return (in_failed / failed - in_others / others) /
         std::sqrt(share * (1 - share) * (1 / failed + 1 / others));
}

// The feedback grouped by fact, or by source.
class Groups {
 public:
  // A key or source, and the ancestor that holds it.
  using Name = std::pair<std::string, std::string>;

  bool is_full() const { return groups_.size() >= kGroupsMax; }

  // Counts the reports on a reply whose prompt held `name`, through the facts under `keys`.
  void add(const Name& name, const std::set<std::string>& keys, const std::vector<Report>& reports,
           const Context& context, const CommitId& reply) {
    Group& group = groups_[name];
    const uint64_t before = group.reports;
    for (const Report& report : reports) {
      ++group.by_kind.at(raw(report.kind));
      if (report.kind == Kind::kSuccess) continue;
      ++group.reports;
      group.named += keys.count(report.key);
      group.examples.push_back({context.name(), reply, report.kind, report.text, report.time});
      std::ranges::stable_sort(group.examples, std::greater(), [](const auto& example) {
        return std::pair(!example.text.empty(), example.time);
      });
      if (group.examples.size() > kExamplesMax) group.examples.pop_back();
    }
    if (group.reports == before) return;
    ++group.replies;
    usual_.try_emplace(name.first);
  }

  // Counts the names in a prompt that drew no complaint. Call it after all reports have been added.
  void add_usual(const std::set<std::string>& names) {
    for (const std::string& name : names) {
      if (const auto found = usual_.find(name); found != usual_.end()) ++found->second;
    }
  }

  std::vector<Group> ranked(uint64_t failed, uint64_t others) && {
    // Facts in the other prompts are not traced to the contexts that hold them, so a key's score is
    // computed over all its holders together.
    std::map<std::string, uint64_t> in_failed;
    for (const auto& [name, group] : groups_) in_failed[name.first] += group.replies;
    std::vector<Group> all;
    for (auto& [name, group] : groups_) {
      if (group.reports == 0) continue;
      std::tie(group.name, group.held_by) = name;
      const uint64_t held = in_failed.at(name.first);
      group.suspicion =
          excess(held, failed, usual_.at(name.first), others) * group.replies / held + group.named;
      all.push_back(std::move(group));
    }
    std::ranges::stable_sort(all, std::greater(),
                             [](const Group& it) { return std::pair(it.suspicion, it.reports); });
    all.resize(std::min(all.size(), kGroupsShownMax));
    return all;
  }

 private:
  std::map<Name, Group> groups_;
  std::map<std::string, uint64_t> usual_;
};

class Digester {
 public:
  Digester(Engine& engine, Time since) : engine_(engine), survey_(engine), since_(since) {}

  FeedbackDigest run(Scope scope) {
    const Chosen chosen = choose(engine_, scope, kContextsMax);
    digest_.partial = chosen.some.size() < chosen.total;
    for (const ContextId& id : with_notes(engine_.repository, chosen.some)) {
      if (!has_room()) break;
      read_reports(id);
    }
    const size_t usual = failed_.empty() ? 0 : std::min(chosen.some.size(), kUsualContextsMax);
    for (const ContextId& id : std::span(chosen.some).first(usual))
      survey_.visit(id, [&](Context& it) { read_usual(it, kUsualSerialsMax / usual); });
    digest_.facts = std::move(facts_).ranked(failed_.size(), others_);
    digest_.sources = std::move(sources_).ranked(failed_.size(), others_);
    return std::move(digest_);
  }

 private:
  using Members = std::map<Groups::Name, std::set<std::string>>;

  bool has_room() {
    const bool has =
        notes_ < kNotesMax && replies_ < kRepliesMax && !facts_.is_full() && !sources_.is_full();
    digest_.partial |= !has;
    return has;
  }

  void read_reports(const ContextId& id) {
    digest_.partial |= !survey_.visit(id, [&](Context& context) {
      std::vector<std::pair<Serial, Note>> notes;
      read_all_notes(context, [&](Serial reply, Serial, const Note& note) {
        if (note.time >= since_) notes.emplace_back(reply, note);
        return notes.size() < kNotesMax;
      });
      digest_.partial |= notes.size() >= kNotesMax;
      std::vector<Report> reports;
      for (size_t i = 0; i < notes.size() && (!reports.empty() || has_room()); ++i, ++notes_) {
        const auto& [reply, note] = notes[i];
        if (auto report = report_in(context, note)) reports.push_back(std::move(*report));
        if (i + 1 < notes.size() && notes[i + 1].first == reply) continue;
        if (!reports.empty()) add_reply(context, *context.commit(reply), reports);
        reports.clear();
        keep_small(context);
      }
    });
  }

  static void keep_small(Context& context) {
    constexpr size_t kValueBytesMax = size_t{8} << 20;
    if (context.values().memory_bytes() > kValueBytesMax) context.values().clear();
  }

  void add_reply(Context& context, const Commit& reply, const std::vector<Report>& reports) {
    ++replies_;
    const uint64_t failures =
        reports.size() - std::ranges::count(reports, Kind::kSuccess, &Report::kind);
    digest_.reports += failures;
    digest_.replies += raw(failures > 0);
    Members facts;
    Members sources;
    if (!trace(context, reply, facts, sources)) {
      digest_.without_receipt += raw(failures > 0);
      return;
    }
    if (failures > 0) failed_.emplace(context.id(), reply.serial);
    for (const auto& [name, keys] : facts) facts_.add(name, keys, reports, context, reply.id);
    for (const auto& [name, keys] : sources) sources_.add(name, keys, reports, context, reply.id);
  }

  // Finds the facts and sources in a reply's prompt. A receipt comes from a caller, and an
  // ancestor's erasure doesn't reach it. So a fact that it lists counts only if it can still be
  // read where it came from.
  bool trace(Context& context, const Commit& reply, Members& facts, Members& sources) {
    const json::View attached = receipt_on(context, reply);
    const std::optional<render::Receipt> parsed = parsed_receipt(attached);
    if (!parsed) return false;
    const render::Receipt& receipt = *parsed;
    const CommitPtr read = find_commit(context, receipt.own.pin.commit);
    if (!read) return false;
    const VersionPtr version = context.version(read->serial);
    std::vector<Pin> pins;
    if (!receipt.inherited.empty()) {
      pins = vouched(receipt, pins_of(context, version->state),
                     pins_of(context, context.version(reply.serial)->state));
    }
    const Reading reading(engine_, context, version, receipt.time,
                          survey_.lineage(context, {}, std::move(pins)));
    for (const json::View used : attached["facts"].elements()) {
      const std::string key = used["key"].text();
      const auto fact = reading.live_fact(key, Reading::Patches::kInForce);
      if (!fact) continue;
      facts[{key, fact->inherited_from}].insert(key);
      sources[{fact->source, ""}].insert(key);
    }
    return true;
  }

  // Builds the baseline: what was in the prompts of the context's latest replies that drew no
  // complaint.
  void read_usual(Context& context, uint64_t serials) {
    const Serial last = context.last_serial();
    const Serial first{raw(last) > serials ? raw(last) - serials : 1};
    std::string inherited;
    LineagePtr lineage;
    context.commits().for_each(first, last, [&](const Commit& commit) {
      if (failed_.contains({context.id(), commit.serial})) return;
      keep_small(context);
      const json::View receipt = receipt_on(context, commit);
      const std::optional<render::Receipt> parsed = parsed_receipt(receipt);
      if (!parsed) return;
      if (std::exchange(inherited, receipt["inherited"].raw()) != receipt["inherited"].raw()) {
        std::vector<Pin> pins;
        pins.reserve(parsed->inherited.size());
        for (const auto& read : parsed->inherited) pins.push_back(read.pin);
        lineage = survey_.lineage(context, {}, std::move(pins));
      }
      std::set<std::string> keys;
      std::set<std::string> sources;
      for (const json::View used : receipt["facts"].elements()) {
        keys.insert(used["key"].text());
        sources.insert(whole_source(used["source"].text(), used["key"].text(), lineage));
      }
      ++others_;
      facts_.add_usual(keys);
      sources_.add_usual(sources);
    });
  }

  Engine& engine_;
  Survey survey_;
  const Time since_;
  FeedbackDigest digest_;
  Groups facts_;
  Groups sources_;
  std::set<std::pair<ContextId, Serial>> failed_;  // Failed replies whose prompts are known.
  uint64_t others_ = 0;
  size_t notes_ = 0;
  size_t replies_ = 0;
};

}  // namespace

FeedbackDigest digest_of(Engine& engine, Scope scope, Time since) {
  return Digester(engine, since).run(scope);
}

}  // namespace ctxvc::health
