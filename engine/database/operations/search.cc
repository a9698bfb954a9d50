#include <algorithm>
#include <set>

#include "base/error.h"
#include "engine/database/database.h"
#include "engine/prompt/render/passage.h"
#include "engine/prompt/search/finder.h"
#include "engine/prompt/search/query.h"
#include "engine/prompt/search/segmenter.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/objects/input.h"
#include "engine/text/words/searchable.h"

namespace ctxvc {
namespace {

using search::Match;

constexpr uint32_t kHitsMax = 1000;

// The members that `SearchRequest` and `RecallRequest` share.
template <typename Request>
search::Scope scope_of(Repository& repository, const Request& request) {
  if (!request.context.empty() && !request.prefix.empty())
    refuse("look in a context or under a prefix, not both");
  if (request.limit > kHitsMax)
    refuse("there are at most {} hits; ask for fewer, or add words", kHitsMax);
  require_optional_name(request.context, "the context's name");
  require_optional_name(request.prefix, "the prefix");
  if (request.context.empty()) return {std::string(request.prefix), /*is_prefix=*/true};
  const std::optional<ContextId> id = repository.names().find(request.context);
  const std::optional<Repository::Summary> summary = id ? repository.summary_of(*id) : std::nullopt;
  if (!summary || summary->lease.expires_at() <= repository.clock().now())
    repository.open(request.context);  // Throws the usual kNotFound.
  return {std::string(request.context)};
}

template <typename Request>
search::Filter filter_of(const Request& request, Time now) {
  search::Filter filter{.now = now};
  require_optional_name(request.role, "the role");
  filter.require_role(request.role);
  if (request.since) filter.since = search::seconds_of(*request.since);
  if (request.until) filter.until = search::seconds_of(*request.until);
  return filter;
}

// An index knows times only to the second.
template <typename Request>
bool is_in_period(const Request& request, Time time) {
  return time >= request.since.value_or(time) && time <= request.until.value_or(time);
}

class Search {
 public:
  Search(Engine& engine, search::IndexCache& indexes, const SearchRequest& request)
      : engine_(engine),
        request_(request),
        scope_(scope_of(engine.repository, request)),
        filter_(filter_of(request, engine.repository.clock().now())),
        finder_(engine, indexes, filter_),
        query_(request.text) {
    filter_.history = request.history;
  }

  Hits run() {
    constexpr uint32_t kHitsByDefault = 20;
    // To count a phrase's hits takes reading them. Past this many, their share is extrapolated.
    constexpr size_t kCountedMax = 200;
    Hits result;
    if (query_.word_count() == 0) return result;
    size_t offered = 0;
    const auto take = [&](const Match& match) {
      ++offered;
      std::optional<Hit> hit = read(match);
      if (hit) result.hits.push_back(std::move(*hit));
      return hit.has_value();
    };
    const search::Finder::Found rest = finder_.offer(
        request_.limit == 0 ? kHitsByDefault : request_.limit, kCountedMax,
        [&](size_t count) { look(count); }, take);
    result.total = result.hits.size();
    for (const Match& match : rest.matches) {
      const bool is_certain = !query_.has_phrase() && !may_be_overridden(match);
      result.total += is_certain || read(match) ? 1 : 0;
    }
    offered += rest.matches.size();
    result.is_estimate = rest.more > 0 && (query_.has_phrase() || result.total < offered);
    if (rest.more > 0) result.total += rest.more * result.total / offered;
    alert_if_hidden();
    return result;
  }

 private:
  void look(size_t count) {
    search::Bm25 bm25(query_.word_count());
    const auto rank = [&](const search::Selection& selection, size_t wanted) {
      const search::Index& index = selection.index();
      for (const uint32_t number : query_.hidden_holders(index)) {
        const search::Entry& entry = index.entries()[number];
        const search::Index::Member& member = index.members()[entry.member];
        if (filter_.now < member.expires_at &&
            (scope_.is_prefix ? covers(scope_.name, member.name) : scope_.name == member.name))
          hidden_[member.id].emplace(entry.value, index.key_of(entry));
      }
      return query_.rank(selection, wanted, bm25);
    };
    bm25.rank_fairly([&] {
      finder_.start_again();
      finder_.look_in(scope_, rank, count);
    });
  }

  bool may_be_overridden(const Match& match) const {
    return !request_.history && match.entry.is_fact &&
           (match.source->inherits || !match.source->children.empty());
  }

  // A hit is made from the value as it reads now, with pending erasures applied.
  std::optional<Hit> read(const Match& match) {
    Hit hit{.context = match.source->name, .key = match.key, .score = match.scored.score};
    const auto note_child = [&](const Reading& reading) {
      if (reading.context().id() != match.source->id)
        hit.inherited_from = std::exchange(hit.context, reading.context().name());
    };
    if (may_be_overridden(match) && !finder_.with_reading(match, note_child)) return std::nullopt;
    bool is_hit = false;
    finder_.with_context(match, [&](Context& context) {
      const std::string text =
          search::searchable_text(match.key, *context.values().get(match.entry.value));
      const std::optional<size_t> at = query_.locate(text);
      if (!at) return;
      // The commit that wrote it, or else the one that brought it back.
      CommitPtr commit = context.find_commit(writer_of(match.entry.value));
      if (!commit) commit = context.commit(match.entry.commit());
      is_hit = is_in_period(request_, commit->shown_time());
      hit.commit = commit->id;
      hit.turn = commit->turn;
      hit.snippet = search::snippet_of(text, *at);
    });
    if (!match.entry.is_fact) hit.message = match.entry.key.id;
    return is_hit ? std::optional(std::move(hit)) : std::nullopt;
  }

  // Raises an alert where the search would have found something but for an erasure in its grace
  // period.
  void alert_if_hidden() {
    for (const auto& [id, values] : hidden_) {
      std::optional<Transaction> transaction = engine_.repository.open(id);
      if (!transaction) continue;
      Values& stored = (*transaction)->values();
      alert_if_asked(*transaction, [&, &values = values](const PendingErasure& pending) {
        return std::ranges::any_of(values, [&](const std::pair<const ValueId, std::string>& it) {
          return pending.covers(it.first) &&
                 query_.locate(
                     search::searchable_text(it.second, stored.require_stored(it.first))) &&
                 !query_.locate(search::searchable_text(it.second, *stored.get(it.first)));
        });
      });
    }
  }

  Engine& engine_;
  const SearchRequest& request_;
  const search::Scope scope_;
  search::Filter filter_;
  search::Finder finder_;
  search::Query query_;
  std::map<ContextId, std::map<ValueId, std::string>> hidden_;  // With their keys.
};

std::optional<RecallHit> read_hit(search::Finder& finder, const search::Scope& scope,
                                  const Match& match) {
  RecallHit hit{.context = match.source->name,
                .key = match.key,
                .index = match.place - match.gone_before,
                .message = match.entry.key.id,
                .score = match.scored.score};
  std::optional<render::Masks> masks = render::Masks();
  ValuePtr span;
  const auto find_masks = [&](const Reading& reading) {
    masks = render::masks_if_known(reading, match.key);
    if (masks && scope.is_prefix && !reading.policy()->rendering.recalls) masks.reset();
    if (const auto fact = match.entry.is_fact ? reading.live_fact(match.key) : std::nullopt)
      span = fact->span;
    if (reading.context().id() != match.source->id)
      hit.inherited_from = std::exchange(hit.context, reading.context().name());
  };
  const bool has_rules = match.entry.is_fact || match.source->has_policy || match.source->inherits;
  if ((has_rules && !finder.with_reading(match, find_masks)) || !masks) return std::nullopt;
  finder.with_context(match, [&](Context& context) {
    render::Passages read = render::passages_in(match.key, *context.values().get(match.entry.value),
                                                bytes_of(span), *masks);
    if (read.texts.empty()) return;
    hit.text = read.excerpt(match.scored.passage);
    hit.role = std::move(read.role);
    hit.name = std::move(read.name);
    hit.time = Time(std::chrono::seconds(match.entry.happened_at));
  });
  return hit.text.empty() ? std::nullopt : std::optional(std::move(hit));
}

}  // namespace

Hits Database::search(const SearchRequest& request) {
  return engine_.run([&] { return Search(engine_, indexes_, request).run(); });
}

std::vector<RecallHit> Database::recall(const RecallRequest& request) {
  constexpr uint32_t kHitsByDefault = 10;
  require_text(request.text, "the question");
  search::Analyser analyser;
  search::Question question(request.text, request.at.value_or(clock().now()), analyser);
  if (!question.parts.empty()) question.meaning = meaning_of(question.text, request.context);
  return engine_.run([&] {
    const search::Scope scope = scope_of(*repository_, request);
    search::Filter filter = filter_of(request, clock().now());
    if (request.role.empty()) filter.kinds = search::Filter::recalled_kinds();
    search::Finder finder(engine_, indexes_, filter);
    const auto look = [&](size_t count) { finder.look_for(question, analyser, scope, count); };
    std::vector<RecallHit> hits;
    const auto take = [&](const Match& match) {
      std::optional<RecallHit> hit = read_hit(finder, scope, match);
      if (hit) hits.push_back(std::move(*hit));
      return hit.has_value();
    };
    if (!question.empty())
      finder.offer(request.limit == 0 ? kHitsByDefault : request.limit, 4, look, take);
    return hits;
  });
}

}  // namespace ctxvc
