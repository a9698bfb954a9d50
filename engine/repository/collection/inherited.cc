#include "engine/repository/collection/inherited.h"

#include <algorithm>
#include <iterator>

#include "engine/repository/catalog/heirs.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/history/severed.h"

namespace ctxvc {
namespace {

// All that one context's commits say of other contexts.
struct References {
  std::vector<Link> links;
  std::vector<Pin> pins;
  Serial last{};  // The context's, when they were read.
};

References references_in(Context& heir, Serial after = Serial::kNone) {
  References all{.last = heir.last_serial()};
  if (all.last <= after) return all;
  heir.commits().for_each(next(after), all.last, [&](const Commit& commit) {
    State documents;
    for (const Change& change : commit.changes) {
      if (std::holds_alternative<DocumentChange>(change)) documents.apply(change);
    }
    std::ranges::move(links_of(heir, documents), std::back_inserter(all.links));
    std::ranges::move(pins_of(heir, documents), std::back_inserter(all.pins));
  });
  return all;
}

// Those of one heir to this parent. None if the heir has been dropped.
References references_to(Repository& repository, const Names::Entry& parent, const ContextId& heir,
                         Serial after = Serial::kNone) {
  References found;
  repository.resuming([&] {
    const View view = repository.view(heir);
    found = view ? references_in(*view, after) : References();
  });
  std::erase_if(found.links, [&](const Link& link) { return link.context != parent.name; });
  std::erase_if(found.pins, [&](const Pin& pin) { return pin.context != parent.id; });
  return found;
}

std::set<ContextId> listed_heirs(Repository& repository, const Names::Entry& parent) {
  return repository.heirs().of(parent.name, parent.id);
}

}  // namespace

bool is_inherited_from(Repository& repository, const Names::Entry& parent,
                       const std::set<ContextId>& ignored_heirs) {
  return std::ranges::any_of(listed_heirs(repository, parent), [&](const ContextId& heir) {
    if (ignored_heirs.contains(heir)) return false;
    const References found = references_to(repository, parent, heir);
    return !found.links.empty() || !found.pins.empty();
  });
}

std::set<Serial> InheritedCommits::find(Repository& repository, Context& parent) {
  const Names::Entry entry{parent.name(), parent.id()};
  for (const ContextId& heir : listed_heirs(repository, entry)) {
    const References found = references_to(repository, entry, heir, read_up_to_[heir]);
    read_up_to_[heir] = found.last;
    for (const Pin& pin : found.pins) ids_.insert(pin.commit);
    for (const Link& link : found.links) {
      for (const std::string& rev : {link.rev, link.canary}) {
        if (const auto id = parse_commit_id(rev)) ids_.insert(*id);
      }
    }
  }
  std::set<Serial> serials;
  for (const CommitId& id : ids_) {
    if (const CommitPtr commit = find_commit(parent, id)) serials.insert(commit->serial);
  }
  return serials;
}

void stop_pins_in_flight(Repository& repository, Handle& parent) {
  if (!parent->is_inherited() && !repository.heirs().has_any(*parent)) return;
  parent->announce_rewrite();
  parent.save();
}

void require_not_followed(Repository& repository, std::string_view parent,
                          std::string_view branch) {
  const auto follows = [&](const Link& link) {
    return link.context == parent && (link.rev == branch || link.canary == branch);
  };
  for (const ContextId& id : repository.heirs().of_branch(parent, branch)) {
    const std::unique_ptr<Context> heir = repository.view(id);
    if (!heir) continue;
    for (const auto& [name, ref] : heir->refs()) {
      if (ref.kind != RefKind::kBranch || !heir->find_ref(name, repository.clock().now()) ||
          std::ranges::none_of(unsevered_links_of(*heir, heir->version(ref.head)->state),
                               follows)) {
        continue;
      }
      fail(ErrorCode::kDenied,
           "another context inherits from the branch {}, so it is no sandbox; use another branch",
           in_quotes(branch));
    }
  }
}

void list_as_heir(Repository& repository, Context& heir, Serial after) {
  const References all = references_in(heir, after);
  std::set<std::tuple<std::string, std::string, std::string>> links;
  std::set<ContextId> ids;
  for (const Link& link : all.links) links.emplace(link.context, link.rev, link.canary);
  for (const Pin& pin : all.pins) ids.insert(pin.context);
  for (const auto& [name, rev, canary] : links) {
    repository.heirs().add_link(heir, name, {rev, canary});
  }
  for (const ContextId& id : ids) Heirs::add_pin(heir, id);
}

}  // namespace ctxvc
