#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/context/engine.h"
#include "engine/repository/history/links.h"

namespace ctxvc {

// One version of a context that is inherited from. Not thread-safe.
class Ancestor {
 public:
  // With a `copy`, it reads only that, and leaves the lock and the cache alone.
  Ancestor(Repository& repository, const ContextId& id, std::string name,
           std::shared_ptr<Context> copy = nullptr);

  // Calls `use` with the context, unless it has been dropped. The caller holds a child's lock,
  // so this waits only briefly for the ancestor's, and then reads a view instead. That
  // rules out a deadlock, and a long job in a shared context holds up none of its children.
  void borrow(const std::function<void(Context&)>& use) const;

  ContextId id;
  std::string name;
  VersionPtr version;
  uint64_t epoch = 0;
  RewriteGuard rewrite_guard;  // For a write that pins this version.

 private:
  Repository* repository_;
  mutable std::shared_ptr<Context> copy_;
};

// A link that decided an ancestor's version.
struct ResolvedLink {
  Link link;
  ContextId holder;
  bool is_shared = false;  // The holder has children of its own.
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
  std::vector<ResolvedLink> resolved_links;  // The nearest first. Pins make none.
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

  // Gives a view of a context, or null if it is gone.
  using Copier = std::function<std::shared_ptr<Context>(const ContextId&)>;
  // Follows links and pins through views, for a look at many contexts.
  static Lineage of_copies(Engine& engine, Context& context, std::vector<Link> links,
                           std::vector<Pin> pins, Time now, const Copier& copier);

  std::string encode_pins() const;
};

using LineagePtr = std::shared_ptr<const Lineage>;

}  // namespace ctxvc
