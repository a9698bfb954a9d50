#include <charconv>

#include "base/json.h"
#include "base/limits.h"
#include "engine/database/database.h"
#include "engine/prompt/search/finder.h"
#include "engine/prompt/search/ranking.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/input.h"
#include "engine/text/json_filter.h"

namespace ctxvc {
namespace {

// Makes one page of the answer. Facts come to it in their order, and it passes over those that
// fail the filter or belong on an earlier page.
class FactFinder {
 public:
  FactFinder(Engine& engine, search::IndexCache& indexes, const FindFactsRequest& request,
             const JsonFilter& where)
      : engine_(engine),
        request_(request),
        where_(where),
        scope_{std::string(request.prefix), /*is_prefix=*/true},
        filter_{.now = engine.repository.clock().now(),
                .kinds = search::Filter::only({search::Sender::Kind::kFact})},
        finder_(engine, indexes, filter_) {
    constexpr size_t kFactsByDefault = 10;
    const std::string_view page = request.page;
    const size_t limit = request.limit == 0 ? kFactsByDefault : request.limit;
    if (!page.empty() &&
        (std::from_chars(page.begin(), page.end(), given_).ptr != page.end() || given_ >= limit))
      refuse("`page` is not one that this request has given");
    to_skip_ = request.offset + given_;
    to_give_ = limit - given_;
  }

  void add_answers_to(const search::Question& question, search::Analyser& analyser) {
    add_ranked([&](size_t count) { finder_.look_for(question, analyser, scope_, count); });
  }

  void add_similar_to(const search::Meaning& meaning) {
    const auto rank = [&](const search::Selection& selection, size_t count) {
      for (const search::Index::Member& it : selection.index().members()) {
        if (!it.facts.empty() && covers(request_.prefix, it.name) &&
            (it.model != meaning.model || !it.unembedded.empty()))
          found_.unembedded.insert(it.name);
      }
      return search::rank_by_similarity(selection, meaning, count);
    };
    add_ranked([&](size_t count) {
      finder_.start_again();
      finder_.look_in(scope_, rank, count);
    });
  }

  FoundFacts finish() && {
    if (!is_full()) add_newest();
    if (to_give_ > 0 && is_full()) found_.next = std::to_string(given_);
    return std::move(found_);
  }

 private:
  bool is_full() const { return to_give_ == 0 || bytes_ >= limits::kPageBytes; }

  // Returns whether it passes the filter.
  bool add(const Reading& reading, const std::string& key, std::optional<double> score) {
    const std::string& context = reading.context().name();
    if (!seen_.emplace(context, key).second) return false;
    std::optional<FactView> fact = reading.live_fact(key);
    if (!fact || !where_.passes(json::View(fact->value->bytes))) return false;
    if (to_skip_ > 0) {
      --to_skip_;
      return true;
    }
    bytes_ += fact->size_bytes();
    --to_give_;
    ++given_;
    found_.facts.push_back({context, std::move(*fact), score});
    return true;
  }

  void add_ranked(const std::function<void(size_t)>& look) {
    // Which facts a ranking considers depends on how many are wanted. With this many to spare, the
    // first pages are all cut from the same ranking.
    constexpr size_t kRankedMin = 256;
    const size_t count = to_skip_ + to_give_;
    finder_.offer(count, kRankedMin - std::min(kRankedMin, count), look,
                  [&](const search::Match& match) {
                    if (is_full()) return true;
                    bool has_passed = false;
                    finder_.with_reading(match, [&](const Reading& reading) {
                      has_passed = add(reading, match.key, match.scored.score);
                    });
                    return has_passed;
                  });
  }

  template <typename Use>
  void with_head(const ContextId& id, Use use) {
    const std::optional<Transaction> locked = engine_.repository.open(id);
    if (locked) use(Reading(engine_, **locked, resolve(**locked, kMainBranch, filter_.now)));
  }

  // It lists the keys first, so that it loads only the values that it must.
  void add_newest() {
    struct Listed {
      Time time;
      size_t context;
      std::string key;
    };
    std::vector<ContextId> contexts;
    std::vector<Listed> all;
    MemoryCharge charge = MemoryCharge::for_this_call(engine_.repository.memory_budget());
    engine_.repository.names().for_each(request_.prefix, [&](const Names::Entry& each) {
      with_head(contexts.emplace_back(each.id), [&](const Reading& head) {
        head.for_each_found(Reading::Patches::kListed, [&](auto& key, const Reading::Found& it) {
          if (it.standing != Standing::kLive) return;
          charge.resize(charge.bytes() + sizeof(Listed) + key.size());
          all.push_back({it.fact->observed_at, contexts.size() - 1, key});
        });
      });
    });
    std::ranges::stable_sort(all, std::greater(), &Listed::time);
    for (auto next = all.begin(); next != all.end() && !is_full();) {
      const size_t context = next->context;
      const auto end =
          std::find_if(next, all.end(), [&](auto& it) { return it.context != context; });
      with_head(contexts[context], [&](const Reading& head) {
        for (; next != end && !is_full(); ++next) add(head, next->key, std::nullopt);
      });
      next = end;
    }
  }

  Engine& engine_;
  const FindFactsRequest& request_;
  const JsonFilter& where_;
  const search::Scope scope_;
  const search::Filter filter_;
  search::Finder finder_;
  std::set<std::pair<std::string, std::string>> seen_;
  size_t given_ = 0;  // On this page and the earlier ones.
  size_t to_skip_ = 0;
  size_t to_give_ = 0;
  size_t bytes_ = 0;
  FoundFacts found_;
};

}  // namespace

FoundFacts Database::find_facts(const FindFactsRequest& request) {
  require_optional_name(request.prefix, "the prefix");
  require_text(request.text, "the question");
  if (!request.where.empty() && json::check(request.where)) refuse("`where` is not JSON");
  const JsonFilter where(request.where.empty() ? json::View() : json::View(request.where));
  if (request.model.empty() != request.vector.empty())
    refuse("give both `model` and `vector`, or neither");
  const std::optional<search::Embedding> embedding = search::Embedding::quantise(request.vector);
  if (!embedding && !request.vector.empty())
    refuse(
        "`vector` is no embedding: it is all zeros, too long, or has a number that is not finite");

  search::Analyser analyser;
  search::Question question(request.text, clock().now(), analyser);
  const bool ranks_by_words = !embedding && !question.parts.empty();
  if (ranks_by_words) question.meaning = meaning_of(question.text, "");
  return engine_.run([&] {
    FactFinder finder(engine_, indexes_, request, where);
    if (ranks_by_words) finder.add_answers_to(question, analyser);
    if (embedding)
      finder.add_similar_to({search::model_id(request.model, request.vector.size()), *embedding});
    return std::move(finder).finish();
  });
}

}  // namespace ctxvc
