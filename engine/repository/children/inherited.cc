#include "engine/repository/children/inherited.h"

#include <algorithm>
#include <iterator>

#include "engine/repository/catalog/child_index.h"
#include "engine/repository/graph/thread.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/history/revoked_links.h"

namespace ctxvc {
namespace {

// The links and pins in one context's commits.
struct References {
  std::vector<Link> links;
  std::vector<Pin> pins;
  Serial last{};  // The context's last serial when they were read.
};

References references_in(Context& child, Serial after = Serial::kNone) {
  References all{.last = child.last_serial()};
  if (all.last <= after) return all;
  child.commits().for_each(next(after), all.last, [&](const Commit& commit) {
    State documents;
    for (const Change& change : commit.changes) {
      if (std::holds_alternative<DocumentChange>(change)) documents.apply(change);
    }
    std::ranges::move(links_of(child, documents), std::back_inserter(all.links));
    std::ranges::move(pins_of(child, documents), std::back_inserter(all.pins));
  });
  return all;
}

// One child's links and pins to this parent. Empty if the child has been dropped.
References references_to(Repository& repository, const Names::Entry& parent, const ContextId& child,
                         Serial after = Serial::kNone) {
  References found;
  repository.resuming([&] {
    const View view = repository.view(child, Hidden::kInclude);
    found = view ? references_in(*view, after) : References();
  });
  std::erase_if(found.links, [&](const Link& link) { return link.context != parent.name; });
  std::erase_if(found.pins, [&](const Pin& pin) { return pin.context != parent.id; });
  return found;
}

std::set<ContextId> listed_children(Repository& repository, const Names::Entry& parent) {
  return repository.children().of(parent.name, parent.id);
}

}  // namespace

bool is_inherited_from(Repository& repository, const Names::Entry& parent,
                       const std::set<ContextId>& ignored_children) {
  return std::ranges::any_of(listed_children(repository, parent), [&](const ContextId& child) {
    if (ignored_children.contains(child)) return false;
    const References found = references_to(repository, parent, child);
    return !found.links.empty() || !found.pins.empty();
  });
}

std::set<Serial> InheritedCommits::find(Repository& repository, Context& parent) {
  const Names::Entry entry{parent.name(), parent.id()};
  for (const ContextId& child : listed_children(repository, entry)) {
    const References found = references_to(repository, entry, child, read_up_to_[child]);
    read_up_to_[child] = found.last;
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

void stop_pins_in_flight(Repository& repository, Transaction& parent) {
  if (!parent->is_inherited() && !repository.children().has_any(*parent)) return;
  parent->announce_rewrite();
  parent.save();
}

bool is_followed(Repository& repository, std::string_view parent, std::string_view branch) {
  const auto follows = [&](const Link& link) {
    return link.context == parent && (link.rev == branch || link.canary == branch);
  };
  for (const ContextId& id : repository.children().of_branch(parent, branch)) {
    const std::unique_ptr<Context> child = repository.view(id);
    if (!child) continue;
    for (const auto& [name, ref] : child->refs()) {
      if (ref.kind == RefKind::kBranch && child->find_ref(name, repository.clock().now()) &&
          std::ranges::any_of(unrevoked_links_of(*child, child->version(ref.head)->state), follows))
        return true;
    }
  }
  return false;
}

void require_not_followed(Repository& repository, std::string_view parent,
                          std::string_view branch) {
  if (branch.starts_with(graph::side_branch_prefix(kMainBranch)))
    fail(ErrorCode::kDenied, "the branch {} is a part of main; use another", in_quotes(branch));
  if (!is_followed(repository, parent, branch)) return;
  fail(ErrorCode::kDenied,
       "another context inherits from the branch {}, so it is no sandbox; use another branch",
       in_quotes(branch));
}

void list_as_child(Repository& repository, Context& child, Serial after) {
  const References all = references_in(child, after);
  std::set<std::tuple<std::string, std::string, std::string>> links;
  std::set<ContextId> ids;
  for (const Link& link : all.links) links.emplace(link.context, link.rev, link.canary);
  for (const Pin& pin : all.pins) ids.insert(pin.context);
  for (const auto& [name, rev, canary] : links) {
    repository.children().add_link(child, name, {rev, canary});
  }
  for (const ContextId& id : ids) ChildIndex::add_pin(child, id);
}

}  // namespace ctxvc
