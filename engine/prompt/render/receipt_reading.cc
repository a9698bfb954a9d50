#include "engine/prompt/render/receipt_reading.h"

#include <algorithm>

#include "base/error.h"
#include "engine/context/engine.h"
#include "engine/repository/history/revoked_links.h"

namespace ctxvc::render {

namespace {

// Checks a receipt's pins against the context's links. A receipt comes from a caller, and must not
// give access to a commit that the context never inherited.
class Links {
 public:
  // Starts with the links of `read`, the commit that the prompt was made from.
  Links(const Engine& engine, Context& reader, Time now, const Version& read)
      : engine_(engine), reader_(reader.name()), now_(now) {
    add_those_of(reader, read, read.commit->time);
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

LineagePtr lineage_of(Engine& engine, Context& context, Time now, const Receipt& receipt,
                      const Version& version, Doubts& doubts) {
  std::vector<Pin> pins;
  pins.reserve(receipt.inherited.size());
  for (const Receipt::Read& read : receipt.inherited) pins.push_back(read.pin);
  Links links(engine, context, now, version);
  auto lineage = std::make_shared<Lineage>();
  bool has_forgotten = false;
  // Each ancestor comes after the context that links to it.
  for (Ancestor& ancestor : Lineage::pinned(engine, context, pins).ancestors) {
    bool is_reached = false;
    ancestor.borrow([&](Context& its) { is_reached = links.follow(ancestor, its); });
    if (!is_reached) continue;
    const auto place = std::ranges::find(pins, ancestor.id, &Pin::context) - pins.begin();
    has_forgotten = has_forgotten || receipt.inherited.at(place).epoch != ancestor.epoch;
    lineage->ancestors.push_back(std::move(ancestor));
  }
  if (has_forgotten)
    doubts.emplace_back("Something that it inherited has been forgotten or restored since.");
  if (lineage->ancestors.size() < pins.size()) {
    doubts.emplace_back(
        "A context that the receipt names has been dropped, or is not inherited from.");
  }
  return lineage;
}

}  // namespace

Reading reading_of(Engine& engine, Context& context, Time now, const Receipt& receipt,
                   Doubts& doubts) {
  const CommitPtr commit = find_commit(context, receipt.own.pin.commit);
  if (!commit)
    refuse("the commit that the receipt names is not in this context, or was collected or trimmed");
  if (receipt.own.epoch != context.epoch()) doubts.push_back(kHasNewEpoch);
  if (receipt.renderer != kRendererVersion) {
    doubts.emplace_back("Another version of ctxvc made the prompt.");
  }
  const VersionPtr version = context.version(commit->serial);
  // An earlier time would show inherited facts that had expired by then.
  return {engine, context, version, std::max(receipt.time, commit->time),
          lineage_of(engine, context, now, receipt, *version, doubts)};
}

}  // namespace ctxvc::render
