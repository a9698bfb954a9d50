#include <algorithm>

#include "base/error.h"
#include "engine/context/writing/relink.h"
#include "engine/database/database.h"
#include "engine/repository/history/revoked_links.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

bool is_about_canary(const InheritRequest& request) {
  return !request.canary.empty() || request.percent != 0 || request.shadow;
}

// What is read before the child's lock is taken.
struct Prepared {
  Link link;
  ChildIndex::LinksVersion links_version;
  RewriteCount parent;
};

// Resolves the request's link. A branch or tag is kept by name, and any other revision becomes the
// id of the commit that it means now. Fields that the request leaves out are empty.
Prepared prepare_link(Engine& engine, const InheritRequest& request) {
  if (!(request.percent >= 0 && request.percent <= 100))
    refuse("the canary's share is {}%; give more than 0 and at most 100", request.percent);
  ChildIndex::LinksVersion links_version = engine.repository.children().links_version();
  Transaction parent = engine.repository.open(request.from);
  const auto fixed = [&](std::string_view rev) {
    if (rev.empty() || parent->find_ref(rev, parent.now())) return std::string(rev);
    return resolve(*parent, rev, parent.now()).commit->id.hex();
  };
  Link link{parent->name(), fixed(request.rev), fixed(request.canary), request.percent,
            request.shadow};
  // A commit that is named by id may be reachable from no ref. Saving the parent makes another
  // daemon's concurrent `gc` start over, so that it doesn't collect that commit.
  const bool names_commit = parse_commit_id(link.rev) || parse_commit_id(link.canary);
  if (!parent->is_inherited() || (names_commit && engine.repository.is_shared())) {
    parent->mark_inherited();
    parent.save_in_passing();
  }
  return {std::move(link), std::move(links_version), parent->rewrite_count()};
}

// Adds conditions to the child's batch, so that it fails if what `prepare_link` read has changed.
void require_still_true(Context& child, const Prepared& prepared) {
  child.require_kept(prepared.parent);
  if (child.is_inherited()) ChildIndex::require_no_other_link(child, prepared.links_version);
}

// Refuses a canary that is the same commit as the stable revision, as when a tag is made at the
// head of the branch that the link follows. Everyone would have the canary, and withdrawing it
// would change nothing. A canary that is a branch is allowed, since it may still move.
void require_two_versions(Engine& engine, const Link& link) {
  const auto id = engine.repository.names().find(link.context);
  if (!id) return;
  Ancestor(engine.repository, *id, link.context).borrow([&](Context& parent) {
    const Time now = engine.repository.clock().now();
    const LinkTarget canary = target_in(parent, link.canary, now);
    const CommitPtr stable = target_in(parent, link.rev, now).commit;
    if (canary.is_branch() || !canary.commit || !stable || canary.commit->id != stable->id) return;
    refuse(
        "the canary {} is the same commit as {}, so everyone would have it; name an earlier "
        "revision of {} as the stable one",
        in_quotes(link.canary), in_quotes(link.rev), in_quotes(link.context));
  });
}

// Fills in what the request leaves out from `old`, the existing link, which is empty if there is
// none.
Link completed(Link link, const Link& old, const InheritRequest& request) {
  if (link.rev.empty() && is_about_canary(request)) link.rev = old.rev;
  if (link.rev.empty()) link.rev = kMainBranch;
  if (!is_about_canary(request)) return link;
  if (link.canary.empty()) {
    link.canary = old.canary;
    link.shadow = link.shadow || old.shadow;
  }
  if (link.canary.empty())
    refuse("the link to {} has no canary; name one with `canary`", in_quotes(link.context));
  if (link.canary == link.rev) {
    refuse(
        "the canary {} is what the link has anyway; name the stable revision too, or another "
        "canary",
        in_quotes(link.canary));
  }
  // Keep the old share, unless a shadow is becoming a served canary: that share must be given
  // explicitly.
  if (link.percent == 0 && link.canary == old.canary && (link.shadow || !old.shadow))
    link.percent = old.percent;
  if (link.percent == 0 && link.shadow) link.percent = 100;
  if (link.percent == 0)
    refuse("the canary has no share; give one with `percent`, or use `shadow`");
  return link;
}

}  // namespace

Outcome<Committed> Database::inherit(const InheritRequest& request) {
  return engine_.run([&]() -> Outcome<Committed> {
    require_name(request.from, "the name of the context to inherit from");
    if (request.remove && is_about_canary(request))
      refuse("a link that is removed can't have a canary; ask for one or the other");
    std::optional<Prepared> prepared;
    const auto prepare = [&] {
      if (!request.remove) prepared = prepare_link(engine_, request);
    };
    std::optional<std::pair<ContextId, Link>> touched;
    const auto edit = [&](RuledDraft& ruled) -> EditResult {
      const std::vector<Link> listed = links_of(ruled.context(), ruled.draft().state());
      const std::vector<Link> before = unrevoked_links_of(ruled.context(), ruled.draft().state());
      std::vector<Link> links = before;
      const auto place = std::ranges::find(links, request.from, &Link::context);
      if (request.remove && std::ranges::count(listed, request.from, &Link::context) == 0) {
        fail(ErrorCode::kNotFound, "{} doesn't inherit from {}", in_quotes(request.context),
             in_quotes(request.from));
      }
      if (place != links.end()) touched.emplace(ruled.context().id(), *place);
      if (request.remove) {
        if (place != links.end()) links.erase(place);
      } else {
        Link& entry = place == links.end() ? links.emplace_back() : *place;
        entry = completed(prepared->link, entry, request);
        if (!request.canary.empty()) require_two_versions(engine_, entry);
      }
      if (links == before && before == listed) return Unchanged{};
      relink(ruled, links, request.from);
      if (!request.remove) {
        require_still_true(ruled.context(), *prepared);
      } else if (ruled.draft().branch().name == kMainBranch) {
        revoke_link(ruled.context(), std::string(request.from), ruled.draft().moment().time);
      }
      return Edited{};
    };
    std::vector<std::string_view> identity = {request.remove ? "disinherit" : "inherit",
                                              request.from, request.rev};
    const std::string share = fmt::format("{} {}", request.percent, request.shadow);
    if (is_about_canary(request)) identity.insert(identity.end(), {request.canary, share});
    Outcome<Committed> outcome = perform(engine_, {.context = request.context,
                                                   .options = request.options,
                                                   .may_create = !request.remove,
                                                   .is_observed = false,
                                                   .identity = std::move(identity),
                                                   .edit = edit,
                                                   .prepare = prepare});
    if (touched) {
      for (const auto& each : modules_) each->observe_relink(touched->first, touched->second);
    }
    return outcome;
  });
}

}  // namespace ctxvc
