#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/context/engine.h"
#include "engine/repository/history/links.h"

namespace ctxvc {

// One version of a context that another inherits from. Not thread-safe.
class Ancestor {
 public:
  // If `view` is given, it is a view of the context. All reads then use it, and touch neither the
  // context's lock nor the cache.
  Ancestor(Repository& repository, const ContextId& id, std::string name,
           std::shared_ptr<Context> view = nullptr);

  // Calls `use` with the ancestor's context, unless it has been dropped. The caller holds a child's
  // lock, so this waits only briefly for the ancestor's lock, and then reads a view instead. That
  // rules out a deadlock, and a long job in a shared context delays none of its children.
  void borrow(const std::function<void(Context&)>& use) const;

  ContextId id;
  std::string name;
  VersionPtr version;
  uint64_t epoch = 0;
  RewriteCount rewrite_count;  // For a write that pins this version.

 private:
  Repository* repository_;
  mutable std::shared_ptr<Context> view_;
};

// A link, with the commit that it resolved to. The "holder" is the context whose state has the
// link, and the "reader" is the context whose lineage is being traced.
struct ResolvedLink {
  Link link;
  ContextId holder;
  bool is_shared = false;  // The holder has children of its own.
  std::string branch;      // The holder's branch. Empty if the holder is the reader.
  ContextId parent;
  CommitId commit;
  bool is_picked = false;  // The link's canary exists, and the reader is in its share.

  bool serves_canary() const { return is_picked && !link.shadow; }
};

// All that a state inherits from, directly or not.
struct Lineage {
  std::vector<Ancestor> ancestors;  // In order of precedence, highest first.
  std::vector<Link> broken;         // Links whose target is gone, or would exceed `kAncestorsMax`.
  std::vector<ResolvedLink> resolved_links;  // Nearest first. Pins add no entries.
  bool cyclic = false;
  bool overflows = false;  // There are more than `kAncestorsMax`.

  // Follows the state's links to where they point now.
  static Lineage current(Engine& engine, Context& context, const State& state, Time now);
  // Whether `current` would find the version of every ancestor in memory.
  static bool is_at_hand(Engine& engine, Context& context, const State& state, Time now);
  // Like `current`, but reads each branch where it stood at `time`.
  static Lineage as_of(Engine& engine, Context& context, const State& state, Time time);
  // Like `current`, but serves canaries that are in shadow mode too.
  static Lineage in_shadow(Engine& engine, Context& context, const State& state, Time now);
  // Follows the links to the commits that `pins` recorded for them.
  static Lineage retraced(Engine& engine, Context& context, const State& state,
                          const std::vector<Pin>& pins);
  // Reads the ancestors at exactly these pins. Ancestors that are gone are left out.
  static Lineage pinned(Engine& engine, Context& context, const std::vector<Pin>& pins);

  // Gives a view of a context, or null if it is gone.
  using OpenView = std::function<std::shared_ptr<Context>(const ContextId&)>;
  // Follows links and pins through the views that `open_view` gives, for a scan of many contexts.
  static Lineage of_views(Engine& engine, Context& context, std::vector<Link> links,
                          std::vector<Pin> pins, Time now, const OpenView& open_view);

  std::string encode_pins() const;
};

using LineagePtr = std::shared_ptr<const Lineage>;

}  // namespace ctxvc
