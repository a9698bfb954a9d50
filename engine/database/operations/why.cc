#include <algorithm>

#include "base/error.h"
#include "engine/context/writing/report.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/prompt/render/receipt.h"
#include "engine/prompt/render/render.h"
#include "engine/repository/history/job_commits.h"
#include "engine/repository/history/revoked_links.h"

namespace ctxvc {
namespace {

using render::Receipt;

void add_note(Why& why, std::string_view sentence) {
  why.note.append(why.note.empty() ? "" : " ").append(sentence);
}

// Checks a receipt's pins against the context's links. A receipt comes from a caller, and must not
// give access to a commit that the context never inherited.
class Links {
 public:
  // Starts with the links of `read`, the commit that the prompt was made from.
  Links(const Engine& engine, const Transaction& reader, const Version& read)
      : engine_(engine), reader_(reader->name()), now_(reader.now()) {
    add_those_of(*reader, read, read.commit->time);
  }

  // Whether a known link or pin leads to the ancestor's commit, or did at some time since the link
  // was read. If so, the ancestor's own links are added.
  bool follow(const Ancestor& ancestor, Context& its) {
    const Commit& commit = *ancestor.version->commit;
    std::optional<Time> since;
    for (const auto& [link, read_at] : links_) {
      if (link.context != ancestor.name) continue;
      since = read_since(its, link.rev, commit, read_at);
      if (!since && !link.shadow && engine_.picks_canary(link, reader_))
        since = read_since(its, link.canary, commit, read_at);
      if (since) break;
    }
    const auto is_pinned = [&](const Pin& pin) {
      return pin.context == ancestor.id && pin.commit == commit.id;
    };
    if (!since && std::ranges::none_of(pins_, is_pinned)) return false;
    add_those_of(its, *ancestor.version, since.value_or(commit.time));
    return true;
  }

 private:
  void add_those_of(Context& context, const Version& version, Time read_at) {
    for (Link& link : unrevoked_links_of(context, version.state))
      links_.emplace_back(std::move(link), read_at);
    if (version.commit->time < read_at) return;  // Its pins were out of date by then.
    std::ranges::move(pins_of(context, version.state), std::back_inserter(pins_));
  }

  // The earliest time at which the commit's own links can have been read. Empty unless `rev` has
  // resolved to that commit at some point since `time`: the reader had no right to a branch's
  // earlier heads.
  std::optional<Time> read_since(Context& its, const std::string& rev, const Commit& commit,
                                 Time time) const {
    const LinkTarget target = target_in(its, rev, now_);
    if (!target.is_branch()) {
      const bool is_it = target.commit && target.commit->id == commit.id;
      return is_it ? std::optional(commit.time) : std::nullopt;
    }
    const CommitPtr found = its.commits().search_back(target.commit, [&](const Commit& it) {
      return it.serial <= commit.serial || it.time < time;
    });
    return found && found->serial == commit.serial ? std::optional(time) : std::nullopt;
  }

  const Engine& engine_;
  std::string_view reader_;
  Time now_;
  std::vector<std::pair<Link, Time>> links_;  // Each with the earliest time at which it was read.
  std::vector<Pin> pins_;
};

LineagePtr lineage_of(Engine& engine, const Transaction& transaction, const Receipt& receipt,
                      const Version& version, Why& why) {
  std::vector<Pin> pins;
  pins.reserve(receipt.inherited.size());
  for (const Receipt::Read& read : receipt.inherited) pins.push_back(read.pin);
  Links links(engine, transaction, version);
  auto lineage = std::make_shared<Lineage>();
  bool has_forgotten = false;
  // Each ancestor comes after the context that links to it.
  for (Ancestor& ancestor : Lineage::pinned(engine, *transaction, pins).ancestors) {
    bool is_reached = false;
    ancestor.borrow([&](Context& its) { is_reached = links.follow(ancestor, its); });
    if (!is_reached) continue;
    const auto place = std::ranges::find(pins, ancestor.id, &Pin::context) - pins.begin();
    has_forgotten = has_forgotten || receipt.inherited.at(place).epoch != ancestor.epoch;
    lineage->ancestors.push_back(std::move(ancestor));
  }
  if (has_forgotten)
    add_note(why, "Something that it inherited has been forgotten or restored since.");
  if (lineage->ancestors.size() < pins.size()) {
    add_note(why, "A context that the receipt names has been dropped, or is not inherited from.");
  }
  return lineage;
}

// Renders even a red state, since an erasure may have made it red after the original prompt.
render::Prompt prompt_of(const render::Renderer& renderer, const Reading& reading, Serial journal,
                         const render::Options& options) {
  const PolicyPtr policy = reading.policy();
  return renderer.render(reading, *policy, report_on(reading, *policy).warnings, journal, options);
}

using Modules = std::span<const std::unique_ptr<Module>>;

render::Prompt fallback_of(Modules modules, const Reading& reading,
                           const render::Options& options) {
  for (const auto& each : modules) {
    if (auto prompt = each->render_fallback(reading, *reading.policy(), options))
      return std::move(*prompt);
  }
  refuse("it was a fallback, which this build can't make");
}

Reading reading_of(Engine& engine, const Transaction& transaction, const Receipt& receipt,
                   Why& why) {
  const CommitPtr commit = find_commit(*transaction, receipt.own.pin.commit);
  if (!commit)
    refuse("the commit that the receipt names is not in this context, or was collected or trimmed");
  if (receipt.own.epoch != transaction->epoch()) {
    add_note(why, "Something has been forgotten, erased or restored since; `audit` lists it.");
  }
  if (receipt.renderer != render::kRendererVersion) {
    add_note(why, "Another version of ctxvc made the prompt.");
  }
  const VersionPtr version = transaction->version(commit->serial);
  // An earlier time would show inherited facts that had expired by then.
  return {engine, *transaction, version, std::max(receipt.time, commit->time),
          lineage_of(engine, transaction, receipt, *version, why)};
}

Reading reading_of_parent(Engine& engine, const Transaction& transaction, const Commit& commit) {
  const CommitPtr parent = transaction->commit(commit.first_parent());
  return {engine, *transaction, {parent, parent->time}};
}

void reproduce(Engine& engine, const render::Renderer& renderer, Modules modules,
               const Transaction& transaction, Why& why) {
  const Receipt receipt = Receipt::parse(json::View(why.receipt));
  const Reading reading = reading_of(engine, transaction, receipt, why);
  const Serial journal = std::min(receipt.journal, transaction->last_serial());
  why.prompt = receipt.is_minimal ? fallback_of(modules, reading, receipt.options)
                                  : prompt_of(renderer, reading, journal, receipt.options);
  // A second copy of a context in one store has the same commits but another id, so ignore the id.
  std::string made = why.prompt->receipt;
  const std::string own = transaction->id().hex();
  made.replace(made.find(own), own.size(), receipt.own.pin.context.hex());
  if (why.note.empty() && !json::equivalent(json::View(why.receipt), json::View(made))) {
    add_note(why, "The prompt's own receipt differs from the one that was attached.");
  }
}

void reconstruct(Engine& engine, const render::Renderer& renderer, const Transaction& transaction,
                 const Commit& commit, Why& why) {
  add_note(why, "No receipt is attached to this commit.");
  if (commit.seal) return add_note(why, "Retention has trimmed what came before it.");
  if (commit.parents.empty()) return add_note(why, "Nothing came before it.");
  why.prompt =
      prompt_of(renderer, reading_of_parent(engine, transaction, commit), Serial::kNone, {});
  add_note(why, "This is a reconstruction: its first parent, rendered with the defaults.");
}

}  // namespace

Reading reading_behind(Engine& engine, const Transaction& transaction, std::string_view rev) {
  const CommitPtr commit = commit_meant(*transaction, rev, transaction.now());
  const ValuePtr metadata = transaction->values().readable(commit->metadata);
  if (const json::View receipt = metadata ? json::View(metadata->bytes)["receipt"] : json::View()) {
    Why notes;
    return reading_of(engine, transaction, render::Receipt::parse(receipt), notes);
  }
  if (commit->seal || commit->parents.empty())
    refuse("{} has no receipt, and no commit before it", in_quotes(rev));
  return reading_of_parent(engine, transaction, *commit);
}

Why Database::why(std::string_view context, std::string_view rev) {
  return engine_.run([&] {
    const Transaction transaction = repository_->open(context);
    const CommitPtr commit = commit_meant(*transaction, rev, transaction.now());
    Why why{.commit = commit->id};
    const ValuePtr stored = transaction->values().readable(commit->metadata);
    const json::View metadata = stored ? json::View(stored->bytes) : json::View();
    if (!stored && commit->metadata != ValueId::kNone)
      add_note(why, "Its metadata has been forgotten.");
    why.trace_id = metadata["trace_id"].text();
    for (const json::View key : metadata["relied_on"].elements())
      why.relied_on.push_back(key.text());
    why.receipt = metadata["receipt"].raw();
    try {
      if (why.receipt.empty()) {
        reconstruct(engine_, renderer_, transaction, *commit, why);
      } else {
        reproduce(engine_, renderer_, modules_, transaction, why);
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalid) throw;
      add_note(why, fmt::format("The prompt can't be made again: {}.", error.what()));
    }
    return why;
  });
}

}  // namespace ctxvc
