#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/error.h"
#include "engine/context/reading/reading.h"
#include "engine/database/database.h"
#include "engine/prompt/search/index.h"
#include "engine/prompt/search/query.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

using search::Index;
using search::Item;

constexpr uint32_t kHitsByDefault = 20;
constexpr uint32_t kHitsMax = 1000;

class Search {
 public:
  Search(Engine& engine, search::IndexCache& indexes, const SearchRequest& request)
      : engine_(engine),
        indexes_(indexes),
        history_(request.history),
        now_(engine.repository.clock().now()),
        number_(indexes.begin_search()),
        query_(request.text),
        ranking_(query_) {}

  // Returns whether the context exists.
  bool look_in(const Names::Entry& context);
  Hits finish(size_t limit);

 private:
  struct Place {
    std::string name;
    ContextId holder;
    std::string inherited_from;
  };
  struct Match {
    size_t place;
    size_t number;  // Its index in the ranking.
    Item item;
  };
  // A context that inherits, so that its own index can't say which facts are live.
  struct Child {
    Names::Entry context;
    State state;
    uint64_t turn;
    std::string links;
    std::vector<Match> own;
  };
  // A fact of an ancestor that matches the query.
  struct InheritedMatch {
    ContextId holder;
    Index::Entry entry;
  };

  void with_index(const ContextId& id, const std::function<void(const Index&)>& read);

  bool is_live_in(const Index& index, const Index::Entry& entry) const;
  void alert(const ContextId& id, const std::vector<ValueId>& asked_for);
  std::vector<InheritedMatch> inherited_matches_of(const Reading& reading);
  void add_facts_of_child(const Child& child);
  std::optional<Hit> read(const Match& match, double score);

  Engine& engine_;
  search::IndexCache& indexes_;
  const bool history_;
  const Time now_;
  const uint64_t number_;
  const search::Query query_;
  search::Ranking ranking_;
  std::vector<Place> places_;
  std::vector<Match> matches_;
  std::vector<Child> children_;
  std::map<std::string, std::vector<InheritedMatch>>
      inherited_;  // Keyed by the `inherits` document.
  // So that a fact that many contexts inherit is one hit.
  std::set<std::pair<ContextId, ValueId>> facts_found_;
  std::map<ContextId, SaveVersion> versions_;  // The version of each index that was searched.
};

void Search::with_index(const ContextId& id, const std::function<void(const Index&)>& read) {
  // One context's lost race must not restart a search of thousands.
  engine_.repository.resuming([&] {
    indexes_.use(engine_.repository, id, number_, [&](const Index& index) {
      versions_.try_emplace(id, index.version());
      read(index);
    });
  });
}

bool Search::is_live_in(const Index& index, const Index::Entry& entry) const {
  return entry.on_main && (entry.fact == nullptr || is_live(*entry.fact, {index.turn(), now_}));
}

bool Search::look_in(const Names::Entry& context) {
  bool exists = false;
  std::vector<ValueId> asked_for;
  with_index(context.id, [&](const Index& index) {
    exists = now_ < index.expires_at();
    if (!exists) return;
    const size_t place = places_.size();
    places_.push_back({context.name, context.id});
    const bool inherits = !history_ && !index.links().empty();
    if (inherits) children_.push_back({context, index.main(), index.turn(), index.links()});
    for (const Index::Entry& entry : index.entries()) {
      if (entry.sketch.empty() || !(history_ || is_live_in(index, entry))) continue;
      const std::optional<size_t> number = ranking_.consider(entry.sketch);
      if (!number) continue;
      const bool is_fact = !entry.item.key.empty();
      (is_fact && inherits ? children_.back().own : matches_)
          .push_back({place, *number, entry.item});
      if (is_fact && !inherits && !history_) facts_found_.emplace(context.id, entry.item.value);
    }
    for (const auto& [value, sketch] : index.hidden()) {
      if (query_.matches(sketch) && !query_.matches(index.find(value)->sketch)) {
        asked_for.push_back(value);
      }
    }
  });
  if (!asked_for.empty()) alert(context.id, asked_for);
  return exists;
}

void Search::alert(const ContextId& id, const std::vector<ValueId>& asked_for) {
  std::optional<Transaction> transaction = engine_.repository.open(id);
  if (!transaction) return;
  alert_if_asked(*transaction, [&](const PendingErasure& pending) {
    return std::ranges::any_of(asked_for, [&](ValueId value) { return pending.covers(value); });
  });
}

std::vector<Search::InheritedMatch> Search::inherited_matches_of(const Reading& reading) {
  std::vector<InheritedMatch> inherited;
  for (const Ancestor& ancestor : reading.ancestors()) {
    with_index(ancestor.id, [&](const Index& index) {
      for (const auto& [key, fact] : ancestor.version->state.facts()) {
        const Index::Entry* entry = index.find(fact->value);
        if (entry != nullptr && is_live(*fact, {ancestor.version->commit->turn, now_}) &&
            query_.matches(entry->sketch)) {
          inherited.push_back({ancestor.id, *entry});
        }
      }
    });
  }
  return inherited;
}

void Search::add_facts_of_child(const Child& child) {
  const auto is_found = [&](const InheritedMatch& match) {
    return facts_found_.contains({match.holder, match.entry.item.value});
  };
  auto inherited = inherited_.find(child.links);
  if (child.own.empty() && inherited != inherited_.end() &&
      std::ranges::all_of(inherited->second, is_found))
    return;
  const View context = engine_.repository.view(child.context.id);
  if (!context) return;
  const Reading reading(engine_, *context, child.state, {child.turn, now_},
                        Reading::current_lineage(engine_, *context, child.state, now_));
  if (inherited == inherited_.end()) {
    // In a rollout, equal links lead to different versions.
    const Lineage& lineage = *reading.lineage();
    const bool is_split = std::ranges::any_of(
        lineage.resolved_links,
        [](const ResolvedLink& resolved) { return !resolved.link.canary.empty(); });
    const auto [place, is_new] =
        inherited_.try_emplace(child.links + (is_split ? lineage.encode_pins() : ""));
    if (is_new) place->second = inherited_matches_of(reading);
    inherited = place;
  }

  const auto wins = [&](const ContextId& holder, const Item& item) {
    std::optional<Reading::Found> found = reading.find(item.key);
    const bool is_it = found && found->standing == Standing::kLive &&
                       found->fact->value == item.value &&
                       (found->from != nullptr ? found->from->id : context->id()) == holder;
    return is_it && facts_found_.emplace(holder, item.value).second ? found : std::nullopt;
  };
  for (const Match& match : child.own) {
    if (wins(context->id(), match.item)) matches_.push_back(match);
  }
  for (const auto& [holder, entry] : inherited->second) {
    const std::optional<Reading::Found> found = wins(holder, entry.item);
    if (!found) continue;
    matches_.push_back({places_.size(), ranking_.consider(entry.sketch).value(), entry.item});
    places_.push_back(
        {child.context.name, holder, found->from != nullptr ? found->from->name : ""});
  }
}

// The index only suggests candidates. A hit is built from the value as it reads now, with pending
// erasures applied.
std::optional<Hit> Search::read(const Match& match, double score) {
  const Place& place = places_[match.place];
  const Item& item = match.item;
  const View context = engine_.repository.view(place.holder);
  if (context && !context->save_version().only_grew_since(versions_.at(place.holder))) {
    // The index is stale. After a trim, for example, the value may belong to another commit.
    indexes_.discard(place.holder);
    throw ConcurrentChange();
  }
  const ValuePtr value = context ? context->values().readable(item.value) : nullptr;
  if (!value) return std::nullopt;
  const std::string text = item.text(*value);
  const std::optional<size_t> at = query_.locate(ranking_.rarest_phrase(), text);
  if (!at) return std::nullopt;
  const CommitPtr commit = context->commit(item.commit);
  return Hit{.context = place.name,
             .inherited_from = place.inherited_from,
             .commit = commit->id,
             .turn = commit->turn,
             .key = item.key,
             .message = item.key.empty() ? std::optional(item.message) : std::nullopt,
             .snippet = search::snippet_of(text, *at),
             .score = score};
}

Hits Search::finish(size_t limit) {
  for (const Child& child : children_) add_facts_of_child(child);
  const std::vector<double> scores = ranking_.scores();
  // Of equals, the first context comes first, and within it the newest.
  const auto is_worse = [&](size_t one, size_t other) {
    const Match& a = matches_[one];
    const Match& b = matches_[other];
    return std::tie(scores[a.number], b.place, a.item.value) <
           std::tie(scores[b.number], a.place, b.item.value);
  };
  std::vector<size_t> heap(matches_.size());
  std::iota(heap.begin(), heap.end(), 0);
  std::ranges::make_heap(heap, is_worse);

  Hits result;
  for (; !heap.empty() && result.hits.size() < limit; heap.pop_back()) {
    std::ranges::pop_heap(heap, is_worse);
    const Match& best = matches_[heap.back()];
    if (auto hit = read(best, scores[best.number])) result.hits.push_back(std::move(*hit));
  }
  result.total = result.hits.size() + heap.size();
  return result;
}

}  // namespace

Hits Database::search(const SearchRequest& request) {
  return engine_.run([&] {
    if (!request.context.empty() && !request.prefix.empty()) {
      refuse("search in a context or under a prefix, not both");
    }
    if (request.limit > kHitsMax) {
      refuse("a search gives at most {} hits; ask for fewer, or add words", kHitsMax);
    }
    require_label(request.context, "the context's name");
    Search search(engine_, indexes_, request);
    if (request.context.empty()) {
      repository_->names().for_each(request.prefix,
                                    [&](const auto& entry) { search.look_in(entry); });
    } else if (const auto id = repository_->names().find(request.context);
               !id || !search.look_in({std::string(request.context), *id})) {
      repository_->open(request.context);  // Throws the usual kNotFound.
    }
    return search.finish(request.limit == 0 ? kHitsByDefault : request.limit);
  });
}

}  // namespace ctxvc
