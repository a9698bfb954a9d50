#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace ctxvc {

inline constexpr size_t kAncestorsMax = 32;

// An entry of a state's `inherits` document.
struct Link {
  std::string context;
  std::string rev;
  // While a rollout lasts, this share of the heirs reads `canary` instead of `rev`.
  std::string canary;
  double percent = 0;
  bool shadow = false;  // They only render it too, and are served `rev`.

  // Whether the context of this name is in that share. A greater share keeps it in.
  bool picks(std::string_view reader) const;
  bool operator==(const Link&) const = default;
};

std::vector<Link> links_of(Context& context, const State& state);
std::string encode_links(const std::vector<Link>& links);

// What a link's `rev` or `canary` stands for in its parent.
struct LinkTarget {
  CommitPtr commit;          // Null if it is gone.
  const Ref* ref = nullptr;  // Null for a commit id.

  bool is_branch() const { return ref != nullptr && ref->kind == RefKind::kBranch; }
};

// As in any revision, a whole commit id comes before a name.
LinkTarget target_in(Context& parent, std::string_view rev, Time now);

// An entry of its `pins` document: which commit of another context was in force.
struct Pin {
  ContextId context;
  CommitId commit;
};

std::vector<Pin> pins_of(Context& context, const State& state);

// One version of a context that is inherited from. Not thread-safe.
class Ancestor {
 public:
  // With a `copy`, it reads only that, and leaves the lock and the cache alone.
  Ancestor(Engine& engine, const ContextId& id, std::string name,
           std::shared_ptr<Context> copy = nullptr);

  // Calls `use` with the context, unless it has been dropped. The caller holds a child's lock,
  // so this waits only briefly for the ancestor's, and then reads a private copy instead. That
  // rules out a deadlock, and a long job in a shared context holds up none of its children.
  void borrow(const std::function<void(Context&)>& use) const;

  // Makes a batch that pins this version fail if `gc`, a trim or a drop has set about the context
  // since it was read. Those spare only what heirs had pinned by the time they began.
  void require_uncollected(storage::Batch& batch) const;

  ContextId id;
  std::string name;
  VersionPtr version;
  uint64_t epoch = 0;
  std::optional<std::string> rewrite_count;

 private:
  Engine* engine_;
  mutable std::shared_ptr<Context> copy_;
};

// A link that decided an ancestor's version.
struct Hop {
  Link link;
  ContextId holder;
  bool is_shared = false;  // The holder has heirs of its own.
  std::string branch;      // The holder's, unless the holder is the reader.
  ContextId parent;
  CommitId commit;
  bool is_picked = false;  // The reader is in the share of a canary that exists.

  bool serves_canary() const { return is_picked && !link.shadow; }
};

// All that a state inherits from, directly or not.
struct Lineage {
  std::vector<Ancestor> ancestors;  // Those that win come first.
  std::vector<Link> broken;         // Their context or revision is gone, or past the limit.
  std::vector<Hop> hops;            // The nearest first. Pins make none.
  bool cyclic = false;
  bool overflows = false;  // There are more than `kAncestorsMax`.

  // Follows the state's links to where they point now.
  static Lineage current(Engine& engine, Context& context, const State& state, Time now);
  // The same, but to where the branches stood at `time`.
  static Lineage as_of(Engine& engine, Context& context, const State& state, Time time);
  // Like `current`, but as if no canary were in shadow mode.
  static Lineage in_shadow(Engine& engine, Context& context, const State& state, Time now);
  // Follows the links to the commits that `pins` recorded for them.
  static Lineage retraced(Engine& engine, Context& context, const State& state,
                          const std::vector<Pin>& pins);
  // Those that are gone are left out.
  static Lineage pinned(Engine& engine, Context& context, const std::vector<Pin>& pins);

  // Gives a private copy of a context, or null if it is gone.
  using Copier = std::function<std::shared_ptr<Context>(const ContextId&)>;
  // Follows links and pins through private copies, for a look at many contexts.
  static Lineage of_copies(Engine& engine, Context& context, std::vector<Link> links,
                           std::vector<Pin> pins, Time now, const Copier& copier);

  std::string encode_pins() const;
};

using LineagePtr = std::shared_ptr<const Lineage>;

}  // namespace ctxvc
