#pragma once

#include <functional>
#include <map>

#include "engine/context/engine.h"
#include "engine/context/reading/reading.h"
#include "engine/modules/health/figures.h"

namespace ctxvc::health {

// The contexts of a scope, or a sample of them that stays the same from call to call. Any prefix of
// `some` is a fair sample too.
struct Chosen {
  std::vector<ContextId> some;
  uint64_t total = 0;
};

// Throws kInvalid if the scope has both a context and a prefix, and kNotFound if its context
// doesn't exist.
Chosen choose(Engine& engine, Scope scope, size_t count_max);

// Reads many contexts through views, which take no lock and no room in the cache.
// Not thread-safe.
class Survey {
 public:
  explicit Survey(Engine& engine) : engine_(engine), now_(engine.repository.clock().now()) {}

  Time now() const { return now_; }
  // Whether it has replayed about a second's worth of history.
  bool is_spent() const;

  // Calls `look` with a view, unless the context is gone. Returns false if it could not be read,
  // because it is damaged or was trimmed meanwhile.
  bool visit(const ContextId& id, const std::function<void(Context&)>& look);
  VersionPtr version(Context& view, Serial serial);
  LineagePtr lineage(Context& view, std::vector<Link> links, std::vector<Pin> pins);

  // Measures the figures of state at the head of `main`. If `at_hand` is the version of that head,
  // it saves a replay.
  Means measure(Context& view, VersionPtr at_hand = nullptr);
  // Like `measure`, for a context that is in use, whose head is probably cached. Empty if it is
  // gone.
  std::optional<Means> measure_active(const ContextId& id, std::string_view name);

 private:
  std::shared_ptr<Context> load(const ContextId& id) const;
  Mean age_in(const Ancestor& ancestor);

  Engine& engine_;
  const Time now_;
  uint64_t steps_ = 0;
  std::map<ContextId, std::shared_ptr<Context>> ancestors_;
  std::map<std::pair<ContextId, Serial>, Mean> ages_;
};

}  // namespace ctxvc::health
