#include "engine/context/reading/lineage.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "engine/repository/history/revision.h"
#include "engine/repository/history/revoked_links.h"

namespace ctxvc {
namespace {

// Builds a lineage. It walks the links breadth first, so that of several links to one context, the
// nearest decides its version.
class Tracer {
 public:
  struct Way {
    bool rewinds = false;  // A branch is read where it stood at `now`, not at its head.
    bool serves_shadows = false;
    std::span<const Pin> recorded;  // Pins that override where the links point.
    const Lineage::OpenView* open_view = nullptr;
    bool only_cached = false;  // An ancestor whose version is not in memory is left out.
  };

  Tracer(Engine& engine, const Context& child, Time now, Way way)
      : engine_(engine), child_(child), now_(now), way_(way) {}

  Lineage trace(Context& child, const State& state) {
    return trace(links_of(child, state), {}, revoked_in(child, state));
  }

  Lineage trace(std::vector<Link> links, std::vector<Pin> pins,
                std::set<std::string> revoked = {}) {
    nodes_.push_back(
        {.links = std::move(links), .revoked = std::move(revoked), .pins = std::move(pins)});
    for (size_t i = 0; i < nodes_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      Node& node = nodes_[i];
      for (auto link = node.links.rbegin(); link != node.links.rend(); ++link) {
        if (!follow(node, *link)) lineage_.broken.push_back(*link);
      }
      for (const Pin& pin : node.pins) follow(node, pin);
    }
    list_after_its_parents(nodes_.front());
    std::ranges::reverse(lineage_.ancestors);
    return std::move(lineage_);
  }

  bool has_missed_cache() const { return has_missed_cache_; }

 private:
  struct Node {
    std::optional<Ancestor> ancestor;  // Empty for the child.
    std::vector<Link> links;
    std::set<std::string> revoked;
    std::vector<Pin> pins;
    std::vector<Node*> parents;  // Those that win come first.
    std::string branch;
    std::optional<Time> frozen_at;  // If set, links are read as of this time, without canaries.
    bool listed = false;
  };

  bool follow(Node& child, const Link& link) {
    if (child.revoked.contains(link.context)) return false;
    // Compare names, not ids, since the child may not have been created yet.
    if (link.context == child_.name()) return lineage_.cyclic = true;
    const auto id = engine_.repository.names().find(link.context);
    return id && add(child, *id, link.context,
                     [&](Context& parent, Node& node) { return enter(child, link, parent, node); });
  }

  VersionPtr enter(const Node& child, const Link& link, Context& parent, Node& node) {
    const bool is_picked = !child.frozen_at && engine_.picks_canary(link, child_.name()) &&
                           target_of(child, parent, link.canary) != nullptr;
    const std::string& rev =
        is_picked && (!link.shadow || way_.serves_shadows) ? link.canary : link.rev;
    const CommitPtr commit = target_of(child, parent, rev);
    if (!commit) return nullptr;
    if (!child.frozen_at) {
      lineage_.resolved_links.push_back({link, child.ancestor ? child.ancestor->id : child_.id(),
                                         child.ancestor || child_.is_inherited(), child.branch,
                                         parent.id(), commit->id, is_picked});
    }
    VersionPtr version = version_of(parent, *commit);
    if (!version) return nullptr;
    node.links = links_of(parent, version->state);
    node.revoked = revoked_in(parent, version->state);
    const auto was_canary = [&](const Link& it) {
      return !it.shadow && engine_.picks_canary(it, parent.name());
    };
    if (target_in(parent, rev, now_).is_branch()) {
      node.branch = rev;
      node.frozen_at = child.frozen_at;
    } else if (std::ranges::any_of(node.links, was_canary)) {
      // Following this commit's pins would put all its children on a canary that nobody can
      // withdraw. So follow its links as of its time instead, which ignores canaries.
      node.frozen_at = commit->time;
    } else {
      // A tag or commit is fixed, so it inherits what its pins recorded when it was made.
      node.links.clear();
      node.pins = pins_of(parent, version->state);
    }
    return version;
  }

  void follow(Node& child, const Pin& pin) {
    if (pin.context == child_.id()) return void(lineage_.cyclic = true);
    const auto summary = engine_.repository.summary_of(pin.context);
    if (!summary) return;
    add(child, pin.context, summary->name, [&](Context& context, Node&) {
      const CommitPtr commit = find_commit(context, pin.commit);
      return commit ? version_of(context, *commit) : nullptr;
    });
  }

  VersionPtr version_of(Context& context, const Commit& commit) {
    if (!way_.only_cached) return context.version(commit.serial);
    VersionPtr cached = context.versions().find(commit.serial);
    if (!cached) has_missed_cache_ = true;
    return cached;
  }

  CommitPtr target_of(const Node& child, Context& context, std::string_view rev) const {
    const auto pin = std::ranges::find(way_.recorded, context.id(), &Pin::context);
    if (pin != way_.recorded.end()) return find_commit(context, pin->commit);
    const LinkTarget target = target_in(context, rev, now_);
    if (!(way_.rewinds || child.frozen_at) || !target.is_branch()) return target.commit;
    const Time time = child.frozen_at.value_or(now_);
    return context.commits().search_back(target.commit,
                                         [&](const Commit& it) { return it.time <= time; });
  }

  template <typename FindVersion>
  bool add(Node& child, const ContextId& id, const std::string& name, FindVersion find_version) {
    for (Node& known : nodes_) {
      if (!known.ancestor || known.ancestor->id != id) continue;
      child.parents.push_back(&known);
      return true;
    }
    if (nodes_.size() > kAncestorsMax) {
      lineage_.overflows = true;
      return false;
    }
    std::shared_ptr<Context> view = way_.open_view != nullptr ? (*way_.open_view)(id) : nullptr;
    if (way_.open_view != nullptr && !view) return false;
    Node node;
    Ancestor& ancestor = node.ancestor.emplace(engine_.repository, id, name, std::move(view));
    ancestor.borrow([&](Context& context) {
      if (context.lease().expires_at() <= engine_.repository.clock().now()) return;
      // Even finding the commit of a cold context is slow, if that commit is large.
      if (way_.only_cached && context.versions().empty()) {
        has_missed_cache_ = true;
        return;
      }
      ancestor.version = find_version(context, node);
      ancestor.epoch = context.epoch();
      ancestor.rewrite_count = context.rewrite_count();
    });
    if (!ancestor.version) return false;
    child.parents.push_back(&nodes_.emplace_back(std::move(node)));
    return true;
  }

  // A post-order walk. Its reverse puts each context before all that it inherits from, even if
  // several paths lead to one ancestor.
  void list_after_its_parents(Node& node) {
    if (std::exchange(node.listed, true)) return;
    for (auto parent = node.parents.rbegin(); parent != node.parents.rend(); ++parent) {
      list_after_its_parents(**parent);
    }
    if (node.ancestor) lineage_.ancestors.push_back(std::move(*node.ancestor));
  }

  Engine& engine_;
  const Context& child_;
  const Time now_;
  const Way way_;
  std::deque<Node> nodes_;  // The child first.
  Lineage lineage_;
  bool has_missed_cache_ = false;
};

}  // namespace

Ancestor::Ancestor(Repository& repository, const ContextId& id, std::string name,
                   std::shared_ptr<Context> view)
    : id(id), name(std::move(name)), repository_(&repository), view_(std::move(view)) {}

void Ancestor::borrow(const std::function<void(Context&)>& use) const {
  if (!view_) {
    if (const auto transaction = repository_->try_lock(name, std::chrono::milliseconds(1))) {
      if (*transaction && (*transaction)->id() == id) use(**transaction);
      return;
    }
    view_ = repository_->view(id);
    if (view_) view_->refuse_large_replays();
  }
  if (view_) use(*view_);
}

Lineage Lineage::current(Engine& engine, Context& context, const State& state, Time now) {
  return Tracer(engine, context, now, {}).trace(context, state);
}

bool Lineage::is_at_hand(Engine& engine, Context& context, const State& state, Time now) {
  Tracer tracer(engine, context, now, {.only_cached = true});
  tracer.trace(context, state);
  return !tracer.has_missed_cache();
}

Lineage Lineage::as_of(Engine& engine, Context& context, const State& state, Time time) {
  return Tracer(engine, context, time, {.rewinds = true}).trace(context, state);
}

Lineage Lineage::in_shadow(Engine& engine, Context& context, const State& state, Time now) {
  return Tracer(engine, context, now, {.serves_shadows = true}).trace(context, state);
}

Lineage Lineage::retraced(Engine& engine, Context& context, const State& state,
                          const std::vector<Pin>& pins) {
  return Tracer(engine, context, engine.repository.clock().now(), {.recorded = pins})
      .trace(context, state);
}

Lineage Lineage::pinned(Engine& engine, Context& context, const std::vector<Pin>& pins) {
  return Tracer(engine, context, engine.repository.clock().now(), {}).trace({}, pins);
}

Lineage Lineage::of_views(Engine& engine, Context& context, std::vector<Link> links,
                          std::vector<Pin> pins, Time now, const OpenView& open_view) {
  return Tracer(engine, context, now, {.open_view = &open_view})
      .trace(std::move(links), std::move(pins));
}

std::string Lineage::encode_pins() const {
  std::vector<Pin> pins;
  pins.reserve(ancestors.size());
  for (const Ancestor& each : ancestors) pins.push_back({each.id, each.version->commit->id});
  return ctxvc::encode_pins(pins);
}

}  // namespace ctxvc
