#include "engine/operations/inherit.h"

#include <algorithm>

#include "base/error.h"
#include "engine/health/keeper.h"
#include "engine/history/keys.h"
#include "engine/input.h"
#include "engine/reading/severed.h"

namespace ctxvc {
namespace {

bool is_about_canary(const InheritRequest& request) {
  return !request.canary.empty() || request.percent != 0 || request.shadow;
}

// Two links that are made at once could close a cycle that neither sees. So a link from a context
// that has heirs changes this row, on condition that it is as it was before any link was followed.
std::string links_version_key() { return keys::start(keys::Table::kLinksVersion).take(); }

// What is read before the heir's lock is taken.
struct Prepared {
  Link link;
  std::optional<std::string> links_version;
  ContextId parent;
  std::optional<std::string> parent_rewrite_count;
};

// The request's link, with a branch or tag by its name, and any other revision as the commit that
// it means today. What the request leaves out is empty.
Prepared prepare_link(Engine& engine, const InheritRequest& request) {
  if (!(request.percent >= 0 && request.percent <= 100))
    refuse("the canary's share is {}%; give more than 0 and at most 100", request.percent);
  std::optional<std::string> links_version = engine.store().get(links_version_key());
  Handle parent = engine.open(request.from);
  const auto fixed = [&](std::string_view rev) {
    if (rev.empty() || parent->find_ref(rev, parent.now())) return std::string(rev);
    return resolve(*parent, rev, parent.now()).commit->id.hex();
  };
  Link link{parent->name(), fixed(request.rev), fixed(request.canary), request.percent,
            request.shadow};
  // No ref may hold a commit that is named by its id. A save makes another daemon's `gc` start
  // over.
  const bool names_commit = parse_commit_id(link.rev) || parse_commit_id(link.canary);
  if (!parent->header().is_inherited || (names_commit && engine.is_shared())) {
    parent->edit_header().is_inherited = true;
    parent.save_in_passing();
  }
  return {std::move(link), std::move(links_version), parent->id(), parent->rewrite_count()};
}

// Makes the heir's batch fail if what was prepared is out of date.
void require_still_true(Context& heir, const Prepared& prepared) {
  heir.batch().require(keys::of(prepared.parent, keys::Row::kRewrites),
                       prepared.parent_rewrite_count);
  if (!heir.header().is_inherited) return;
  heir.batch().require(links_version_key(), prepared.links_version);
  heir.batch().put(links_version_key(), std::string(heir.random().draw<Salt>().view()));
}

// A tag is often made at the head of the branch that the link follows. Everyone would then have the
// canary, and withdrawing it would change nothing. A canary that is a branch may yet move on.
void require_two_versions(Engine& engine, const Link& link) {
  const auto id = engine.names().find(link.context);
  if (!id) return;
  Ancestor(engine, *id, link.context).borrow([&](Context& parent) {
    const Time now = engine.clock().now();
    const LinkTarget canary = target_in(parent, link.canary, now);
    const CommitPtr stable = target_in(parent, link.rev, now).commit;
    if (canary.is_branch() || !canary.commit || !stable || canary.commit->id != stable->id) return;
    refuse(
        "the canary {} is the same commit as {}, so everyone would have it; name an earlier "
        "revision of {} as the stable one",
        in_quotes(link.canary), in_quotes(link.rev), in_quotes(link.context));
  });
}

// `old` is empty if there was no link.
Link completed(Link link, const Link& old, const InheritRequest& request) {
  if (link.rev.empty() && is_about_canary(request)) link.rev = old.rev;
  if (link.rev.empty()) link.rev = kMainBranch;
  if (!is_about_canary(request)) return link;
  if (link.canary.empty()) {
    link.canary = old.canary;
    link.shadow = link.shadow || old.shadow;
  }
  if (link.canary.empty())
    refuse("the link to {} has no canary; name one with --canary", in_quotes(link.context));
  if (link.canary == link.rev) {
    refuse(
        "the canary {} is what the link has anyway; name the stable revision too, or another "
        "canary",
        in_quotes(link.canary));
  }
  // Serving all of a shadow's share must be asked for.
  if (link.percent == 0 && link.canary == old.canary && (link.shadow || !old.shadow))
    link.percent = old.percent;
  if (link.percent == 0 && link.shadow) link.percent = 100;
  if (link.percent == 0)
    refuse("the canary has no share; give one with --percent, or use --shadow");
  return link;
}

}  // namespace

void relink(RuledDraft& ruled, const std::vector<Link>& links, std::string_view from) {
  Draft& draft = ruled.draft();
  draft.apply(DocumentChange{Document::kInherits, draft.values().add(encode_links(links))});
  if (std::ranges::find(links, from, &Link::context) == links.end()) return;
  const LineagePtr lineage = ruled.reading().lineage();
  const std::string& name = ruled.context().name();
  if (lineage->cyclic) {
    refuse("{} can't inherit from {}: that would make a cycle of inheritance; remove a link first",
           in_quotes(name), in_quotes(from));
  }
  if (lineage->overflows) {
    refuse("{} would inherit from more than {} contexts; merge some of them", in_quotes(name),
           kAncestorsMax);
  }
}

Outcome<Committed> inherit(Engine& engine, const InheritRequest& request) {
  require_name(request.from, "the name of the context to inherit from");
  if (request.remove && is_about_canary(request))
    refuse("a link that is removed can't have a canary; ask for one or the other");
  std::optional<Prepared> prepared;
  const auto prepare = [&] {
    if (!request.remove) prepared = prepare_link(engine, request);
  };
  std::optional<health::RolloutId> touched;
  const auto edit = [&](RuledDraft& ruled) -> EditResult {
    const std::vector<Link> listed = links_of(ruled.context(), ruled.draft().state());
    const std::vector<Link> before = unsevered_links_of(ruled.context(), ruled.draft().state());
    std::vector<Link> links = before;
    const auto place = std::ranges::find(links, request.from, &Link::context);
    if (request.remove && std::ranges::count(listed, request.from, &Link::context) == 0) {
      fail(ErrorCode::kNotFound, "{} doesn't inherit from {}", in_quotes(request.context),
           in_quotes(request.from));
    }
    if (place != links.end()) touched = health::rollout_of(engine, ruled.context(), *place);
    if (request.remove) {
      if (place != links.end()) links.erase(place);
    } else {
      Link& entry = place == links.end() ? links.emplace_back() : *place;
      entry = completed(prepared->link, entry, request);
      if (!request.canary.empty()) require_two_versions(engine, entry);
    }
    if (links == before && before == listed) return Unchanged{};
    relink(ruled, links, request.from);
    if (!request.remove) {
      require_still_true(ruled.context(), *prepared);
    } else if (ruled.draft().branch().name == kMainBranch) {
      sever(ruled.context(), std::string(request.from), ruled.draft().moment().time);
    }
    return Edited{};
  };
  std::vector<std::string_view> identity = {request.remove ? "disinherit" : "inherit", request.from,
                                            request.rev};
  const std::string share = fmt::format("{} {}", request.percent, request.shadow);
  if (is_about_canary(request)) identity.insert(identity.end(), {request.canary, share});
  Outcome<Committed> outcome = perform(engine, {.context = request.context,
                                                .options = request.options,
                                                .may_create = !request.remove,
                                                .is_observed = false,
                                                .identity = std::move(identity),
                                                .edit = edit,
                                                .prepare = prepare});
  if (touched) health::drop_if_over(engine, *touched);
  return outcome;
}

}  // namespace ctxvc
