#pragma once

#include <string>
#include <vector>

#include "engine/repository/history/context.h"

// What a state records of the contexts that it inherits from.
namespace ctxvc {

inline constexpr size_t kAncestorsMax = 32;

// An entry of a state's `inherits` document.
struct Link {
  std::string context;
  std::string rev;
  // A second revision, for `percent` of the readers. The repository keeps the commits of both
  // revisions. A module decides which readers get the canary, and without that module none does.
  std::string canary;
  double percent = 0;
  // If set, those readers are served `rev`, and the canary is only rendered alongside it.
  bool shadow = false;

  bool operator==(const Link&) const = default;
};

std::vector<Link> links_of(Context& context, const State& state);
std::string encode_links(const std::vector<Link>& links);

// What one of a link's revisions resolves to in the parent.
struct LinkTarget {
  CommitPtr commit;          // Null if it is gone.
  const Ref* ref = nullptr;  // Null for a commit id.

  bool is_branch() const { return ref != nullptr && ref->kind == RefKind::kBranch; }
};

// Resolves `rev` in the parent. As in `resolve`, a full commit id takes precedence over a name.
LinkTarget target_in(Context& parent, std::string_view rev, Time now);

// An entry of a state's `pins` document: which commit of an ancestor the state was read with.
struct Pin {
  ContextId context;
  CommitId commit;
};

std::vector<Pin> pins_of(Context& context, const State& state);
std::string encode_pins(const std::vector<Pin>& pins);

}  // namespace ctxvc
