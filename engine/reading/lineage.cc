#include "engine/reading/lineage.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "base/json.h"
#include "engine/history/keys.h"
#include "engine/history/revision.h"

namespace ctxvc {
namespace {

// Breadth first, so that of several links to one context, the nearest decides its version.
class Tracer {
 public:
  // With `rewinds`, a branch is read where it stood at `now`, not at its head.
  Tracer(Engine& engine, const Context& child, Time now, bool rewinds)
      : engine_(engine), child_(child), now_(now), rewinds_(rewinds) {}

  Lineage trace(std::vector<Link> links, std::vector<Pin> pins) {
    nodes_.push_back({.links = std::move(links), .pins = std::move(pins)});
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

 private:
  struct Node {
    std::optional<Ancestor> ancestor;  // Empty for the child.
    std::vector<Link> links;
    std::vector<Pin> pins;
    std::vector<Node*> parents;  // Those that win come first.
    bool listed = false;
  };

  bool follow(Node& heir, const Link& link) {
    // By name, since the child may be about to be created.
    if (link.context == child_.name()) return lineage_.cyclic = true;
    const auto id = engine_.names().find(link.context);
    return id && add(heir, *id, link.context, [&](Context& context, Node& node) -> VersionPtr {
             const Ref* ref = context.find_ref(link.rev, now_);
             const CommitPtr commit = target_of(context, ref, link.rev);
             if (!commit) return nullptr;
             VersionPtr version = context.version(commit->serial);
             // Only a branch moves. Anything else comes with what it inherited at the time.
             if (ref != nullptr && ref->kind == RefKind::kBranch) {
               node.links = links_of(context, version->state);
             } else {
               node.pins = pins_of(context, version->state);
             }
             return version;
           });
  }

  void follow(Node& heir, const Pin& pin) {
    if (pin.context == child_.id()) return void(lineage_.cyclic = true);
    const auto header = engine_.store().get(keys::of(pin.context, keys::Row::kHeader));
    if (!header) return;
    add(heir, pin.context, Header::decode(*header).name, [&](Context& context, Node&) {
      const CommitPtr commit = find_commit(context, pin.commit);
      return commit ? context.version(commit->serial) : nullptr;
    });
  }

  CommitPtr target_of(Context& context, const Ref* ref, std::string_view rev) const {
    if (ref == nullptr) {
      const auto id = parse_commit_id(rev);
      return id ? find_commit(context, *id) : nullptr;
    }
    CommitPtr head = context.commit(ref->head);
    if (!rewinds_ || ref->kind != RefKind::kBranch) return head;
    return context.commits().search_back(head, [&](const Commit& it) { return it.time <= now_; });
  }

  template <typename FindVersion>
  bool add(Node& heir, const ContextId& id, const std::string& name, FindVersion find_version) {
    for (Node& known : nodes_) {
      if (!known.ancestor || known.ancestor->id != id) continue;
      heir.parents.push_back(&known);
      return true;
    }
    if (nodes_.size() > kAncestorsMax) {
      lineage_.overflows = true;
      return false;
    }
    Node node;
    Ancestor& ancestor = node.ancestor.emplace(engine_, id, name);
    ancestor.borrow([&](Context& context) {
      if (context.header().lease.expires_at() <= engine_.clock().now()) return;
      ancestor.version = find_version(context, node);
      ancestor.epoch = context.header().epoch;
    });
    if (!ancestor.version) return false;
    heir.parents.push_back(&nodes_.emplace_back(std::move(node)));
    return true;
  }

  // Reversed, this puts each context before all that it inherits from, in a diamond too.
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
  const bool rewinds_;
  std::deque<Node> nodes_;  // The child first.
  Lineage lineage_;
};

}  // namespace

std::vector<Link> links_of(Context& context, const State& state) {
  std::vector<Link> links;
  const json::View list(context.values().text(state.document(Document::kInherits)));
  for (const json::View link : list.elements()) {
    links.push_back({link["context"].text(), link["rev"].text()});
  }
  return links;
}

std::string encode_links(const std::vector<Link>& links) {
  std::string list;
  for (const Link& link : links) {
    list += fmt::format(R"({}{{"context":{},"rev":{}}})", list.empty() ? "[" : ",",
                        json::quote(link.context), json::quote(link.rev));
  }
  return list.empty() ? list : list + "]";
}

std::vector<Pin> pins_of(Context& context, const State& state) {
  std::vector<Pin> pins;
  for (Decoder in(context.values().text(state.document(Document::kPins))); !in.done();) {
    pins.push_back({in.id<ContextId>(), in.id<CommitId>()});
  }
  return pins;
}

Ancestor::Ancestor(Engine& engine, const ContextId& id, std::string name)
    : id(id), name(std::move(name)), engine_(&engine) {}

void Ancestor::borrow(const std::function<void(Context&)>& use) const {
  if (!copy_) {
    if (const auto handle = engine_->try_lock(name, std::chrono::milliseconds(1))) {
      if (*handle && (*handle)->id() == id) use(**handle);
      return;
    }
    copy_ = engine_->load_copy(id);
  }
  if (copy_) use(*copy_);
}

Lineage Lineage::current(Engine& engine, Context& context, const State& state, Time now) {
  return Tracer(engine, context, now, false).trace(links_of(context, state), {});
}

Lineage Lineage::as_of(Engine& engine, Context& context, const State& state, Time time) {
  return Tracer(engine, context, time, true).trace(links_of(context, state), {});
}

Lineage Lineage::pinned(Engine& engine, Context& context, const std::vector<Pin>& pins) {
  return Tracer(engine, context, engine.clock().now(), false).trace({}, pins);
}

std::string Lineage::encode_pins() const {
  Encoder out;
  for (const Ancestor& each : ancestors)
    out.bytes(each.id.view()).bytes(each.version->commit->id.view());
  return out.take();
}

}  // namespace ctxvc
