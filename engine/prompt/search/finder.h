#pragma once

#include <functional>
#include <memory>

#include "engine/context/reading/reading.h"
#include "engine/prompt/search/index_cache.h"
#include "engine/prompt/search/question.h"
#include "engine/prompt/search/selection.h"

namespace ctxvc::search {

// A context in which something was found, as its index knew it.
struct Source {
  ContextId id;
  std::string name;
  SaveVersion version;
  bool has_policy = false;
  bool inherits = false;
  // If it is an ancestor outside the scope: the contexts of the scope that inherit from it.
  std::vector<Names::Entry> children;
};

// An entry that a query has found. It stays valid without the index.
struct Match {
  struct Neighbour {
    ValueId value{};       // kNone if there is none.
    uint32_t passage = 0;  // The one that is next to the match.
    Seconds happened_at = 0;
  };

  std::shared_ptr<const Source> source;
  Entry entry;
  std::string key;     // Empty for a message.
  uint32_t place = 0;  // A message's index in its state.
  Scored scored;
  Neighbour before;
  Neighbour after;
  uint32_t gone_before = 0;  // How many of the messages before it have been forgotten whole.
};

// Whether the match is the live fact that the reading has for its key.
bool wins_its_key(const Reading& reading, const Match& match, Reading::Patches patches);

// Runs one query over the indexes of a scope, or of a reading. Not thread-safe.
class Finder {
 public:
  using Rank = std::function<Ranked(const Selection&, size_t count)>;

  // All must outlive it. `held` is a context whose lock the caller has, or null.
  Finder(Engine& engine, IndexCache& indexes, const Filter& filter, Context* held = nullptr)
      : engine_(engine), indexes_(indexes), filter_(filter), held_(held) {}

  // Each of these adds up to `count` matches for each index that it uses.
  //
  // What `main` has in the scope's contexts, and the facts that they inherit.
  void look_in(const Scope& scope, const Rank& rank, size_t count);
  // What the reading's own state has.
  void look_in(const Reading& reading, const Rank& rank, size_t count);
  // The facts of its ancestors.
  void look_in_ancestors(const Reading& reading, const Rank& rank, size_t count);

  // Starts again, and looks in the scope for answers to the question.
  void look_for(const Question& question, Analyser& analyser, const Scope& scope, size_t count);

  struct Found {
    std::vector<Match> matches;  // The best first, and each value once.
    uint64_t more = 0;           // How many are past them.
  };
  void start_again() { found_ = {}; }
  // Returns the best `count` so far.
  Found take(size_t count);

  // An index only suggests matches. This offers them to `accept`, the best first, until that has
  // accepted `count` or there are no more. `look` runs the query for some number of matches.
  // Returns those that were not offered, of which it asks for `count_ahead`.
  Found offer(size_t count, size_t count_ahead, const std::function<void(size_t)>& look,
              const std::function<bool(const Match&)>& accept);

  // Calls `use` with a reading of `main` in a context of the scope that has the match, and returns
  // whether there is one. An index can't tell which of several facts wins a key, so a fact that is
  // inherited, or of a context that inherits, is a hit only if this succeeds.
  bool with_reading(const Match& match, const std::function<void(const Reading&)>& use);
  // Calls `use` with the match's own context, unless that has been dropped. It takes no lock.
  // Throws `ConcurrentChange` if the context has been rewritten since its index was read.
  void with_context(const Match& match, const std::function<void(Context&)>& use);

 private:
  using Siblings = std::vector<Names::Entry>;

  void add(const Selection& selection, const Rank& rank, size_t count,
           const Siblings& children = {});
  void look_in_version(const Names::Entry& context, const Version& version, Filter filter,
                       const Rank& rank, size_t count, const Siblings& children);
  void look_in_ancestor(const Ancestor& ancestor, const Rank& rank, size_t count,
                        const Siblings& children);
  void look_in_ancestors(const Scope& scope, const Siblings& siblings, ValueId links,
                         const Rank& rank, size_t count);

  Engine& engine_;
  IndexCache& indexes_;
  const Filter& filter_;
  Context* held_;
  Found found_;
  MemoryCharge matches_charge_ = MemoryCharge::for_this_call(engine_.repository.memory_budget());
  std::map<ContextId, View> views_;
};

}  // namespace ctxvc::search
