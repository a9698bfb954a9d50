#include "engine/prompt/render/recaller.h"

#include "engine/prompt/render/recalled_text.h"
#include "engine/prompt/search/ranking.h"
#include "engine/prompt/search/segmenter.h"
#include "engine/text/words/searchable.h"

namespace ctxvc::render {
namespace {

using search::Match;
using From = search::Sender::Kind;

// A match is recalled only if it has this share of the best one's score.
constexpr float kShareOfBestMin = 0.2F;
// The room is taken to be full after this many.
constexpr size_t kMissesInARowMax = 16;
// The best matches come with the messages around them.
constexpr size_t kMatchesWithNeighbours = 2;
// Moving the cut of a history this long would cost more than a few passages are worth.
constexpr size_t kCachedRoomMin = 3000;
constexpr size_t kFewTokens = 256;
// About the shortest line, so no more matches are wanted than the budget divided by this.
constexpr size_t kLineTokensMin = 32;

}  // namespace

std::string recall_prefix(const Options& options, const policy::Policy& policy,
                          std::string_view context) {
  if (!options.recalls) return "";
  std::string prefix = options.recall_from.empty() ? policy.rendering.recall_prefix_for(context)
                                                   : options.recall_from;
  if (prefix.empty() || covers(options.within, prefix)) return prefix;
  return covers(prefix, options.within) ? options.within : "";
}

Recaller::Recaller(const Renderer& renderer, const Reading& reading, const policy::Policy& policy,
                   const PartRenderer& part_renderer, Options options)
    : renderer_(renderer),
      reading_(reading),
      policy_(policy),
      part_renderer_(part_renderer),
      options_(std::move(options)),
      from_(recall_prefix(options_, policy, reading.context().name())) {}

bool Recaller::has_question() {
  if (std::exchange(has_looked_for_question_, true)) return question_.has_value();
  if (!options_.recalls || !policy_.rendering.recalls || reading_.moment().turn == 0) return false;
  const State::Messages& messages = reading_.state().messages();
  size_t end = messages.size();
  while (end > 0 && messages.at_index(end - 1).value.role != Role::kUser) --end;
  if (end == 0) return false;
  question_index_ = end - 1;
  const ValueId value = messages.at_index(end - 1).value.value;
  Context& context = reading_.context();
  const CommitPtr writer = context.find_commit(writer_of(value));
  question_.emplace(
      search::split_attributes(search::searchable_text("", *context.values().get(value))).body,
      (writer ? *writer : reading_.commit()).shown_time(), analyser_.emplace());
  if (question_->empty()) question_.reset();
  if (question_ && options_.meaning_of) question_->meaning = options_.meaning_of(question_->text);
  return question_.has_value();
}

std::span<const std::string> Recaller::relevant_facts() {
  if (options_.recalled) return made_.facts = options_.recalled->facts;
  if (std::exchange(has_ranked_facts_, true) || !has_question()) return made_.facts;
  const search::Filter filter{.now = reading_.moment().time,
                              .kinds = search::Filter::only({From::kFact})};
  search::Ranking ranking(*question_, *analyser_);
  const auto rank = [&](const search::Selection& it, size_t count) {
    return ranking.rank(it, count);
  };
  search::Finder finder(reading_.engine(), *renderer_.indexes, filter, &reading_.context());
  ranking.rank_fairly([&] {
    finder.start_again();
    finder.look_in_ancestors(reading_, rank, Recollection::kFactsMax);
    if (!reading_.state().facts().empty()) finder.look_in(reading_, rank, Recollection::kFactsMax);
  });
  for (const Match& match : finder.take(Recollection::kFactsMax).matches) {
    if (wins_its_key(reading_, match, Reading::Patches::kInForce)) made_.facts.push_back(match.key);
  }
  return made_.facts;
}

const std::vector<Match>& Recaller::matches() {
  if (matches_) return *matches_;
  if (!has_question()) return matches_.emplace();
  Context& context = reading_.context();
  const Time now = reading_.engine().repository.clock().now();
  search::Filter filter{.now = now,
                        .kinds = search::Filter::recalled_kinds(),
                        .own = context.id(),
                        .own_messages = question_index_};
  search::Ranking ranking(*question_, *analyser_);
  const auto rank = [&](const search::Selection& it, size_t count) {
    return ranking.rank(it, count);
  };
  const size_t count = std::clamp<size_t>(share_ / kLineTokensMin, 16, Recollection::kPassagesMax);
  search::Finder finder(reading_.engine(), *renderer_.indexes, filter, &context);
  // The prefix's index has the context's own history too, if that is `main`'s.
  const bool is_covered = !from_.empty() && covers(from_, context.name()) &&
                          context.branch(kMainBranch, now).head == reading_.commit().serial;
  ranking.rank_fairly([&] {
    finder.start_again();
    filter.own_messages = question_index_;
    filter.arrived_by = UINT32_MAX;
    if (!is_covered && question_index_ > 0) finder.look_in(reading_, rank, count);
    filter.own_messages = is_covered ? question_index_ : 0;
    filter.arrived_by = search::seconds_of(reading_.moment().time);
    if (!from_.empty()) finder.look_in({from_, /*is_prefix=*/true}, rank, count);
  });
  return matches_.emplace(finder.take(count).matches);
}

bool Recaller::looks_elsewhere() const {
  return options_.recalled ? !options_.recalled->others.empty() : !from_.empty();
}

bool Recaller::shows(const Shown& shown, const Match& match) const {
  return match.source->id == reading_.context().id() && shown.contains(match.entry.value);
}

float Recaller::best_score(const Shown& shown, bool is_shown) {
  const auto found = std::ranges::find_if(
      matches(), [&](const Match& it) { return shows(shown, it) == is_shown; });
  return found != matches().end() ? found->scored.score : 0;
}

RenderedPartPtr Recaller::choose(const Shown& shown, size_t tokens_max) {
  RecalledText text(reading_, part_renderer_, from_, options_.within, tokens_max);
  const auto add = [&](const Match& match, Recollection::Passage passage) {
    if (match.source->id != reading_.context().id())
      return text.add_other(match.source->id, passage, RecalledText::Age::kCurrent);
    return !shown.contains(std::exchange(passage.value, ValueId::kNone)) && text.add_own(passage);
  };
  const auto add_neighbour = [&](const Match& match, const Match::Neighbour& it, int step) {
    if (it.value != ValueId::kNone)
      add(match, {match.place + step, it.passage, it.happened_at, it.value});
  };
  // Unless the user is asking, only what matches much better than the history does is worth having.
  const float best_shown = best_score(shown, /*is_shown=*/true);
  const float score_min = question_ && question_->is_inquiry ? 0 : 1.25F * best_shown;
  std::vector<const Match*> taken;
  if (question_) text.pass_over({question_index_});
  for (const Match& match : matches()) {
    if (shows(shown, match)) text.pass_over({match.place, match.scored.passage});
  }
  size_t misses = 0;
  for (const Match& match : matches()) {
    if (match.scored.score < score_min || misses == kMissesInARowMax) break;
    if (shows(shown, match)) continue;
    if (taken.empty() ? !match.scored.is_relevant
                      : match.scored.score < kShareOfBestMin * taken[0]->scored.score)
      continue;
    if (!add(match, {match.place, match.scored.passage, match.entry.happened_at, match.entry.value,
                     match.key})) {
      ++misses;
      continue;
    }
    misses = 0;
    taken.push_back(&match);
    // The best few go in before any neighbour does, which may be a long reply.
    if (taken.size() != 2 * kMatchesWithNeighbours) continue;
    for (const Match* best : std::span(taken).first(kMatchesWithNeighbours)) {
      add_neighbour(*best, best->before, -1);
      add_neighbour(*best, best->after, 1);
    }
  }
  for (const Match* each : taken) {
    if (text.is_nearly_full()) break;
    add_neighbour(*each, each->before, -1);
    add_neighbour(*each, each->after, 1);
  }
  text.list_in(made_);
  return text.piece();
}

size_t Recaller::tokens_to_take(const Shown& shown, size_t room, size_t unused) {
  made_.taken_from_history = 0;
  if (options_.recalled)
    return made_.taken_from_history = std::min(options_.recalled->taken_from_history, room);
  constexpr size_t kEnoughTokens = 2000;
  const std::optional<size_t> cap = policy_.rendering.recall_tokens;
  share_ =
      std::min(std::max(room - room / 5, unused), cap.value_or(std::max(kEnoughTokens, room / 8)));
  // A provider can't cache recalled text, so it gets little where the history has a good match too.
  const float best_shown = best_score(shown, /*is_shown=*/true);
  if (!cap && question_ &&
      best_shown > (question_->is_inquiry ? 0.95F : 0.3F) * best_score(shown, /*is_shown=*/false))
    share_ = std::min(share_, room < kCachedRoomMin ? kFewTokens : std::min(unused, room / 16));
  wanted_ = choose(shown, share_);
  if (wanted_ && wanted_->tokens > unused) made_.taken_from_history = wanted_->tokens;
  return made_.taken_from_history;
}

RenderedPartPtr Recaller::passages(const Shown& shown, size_t tokens_max) {
  if (options_.recalled) return replay(*options_.recalled, tokens_max, made_);
  // A shorter history leaves out more that may be wanted.
  return made_.taken_from_history == 0 ? wanted_ : choose(shown, std::min(share_, tokens_max));
}

RenderedPartPtr Recaller::replay(const Recollection& given, size_t tokens_max,
                                 Recollection& found) const {
  RecalledText text(reading_, part_renderer_, options_.is_replay ? "" : std::string_view(from_),
                    options_.within, tokens_max);
  for (const Recollection::Passage& each : given.own) text.add_own(each);
  for (const Recollection::Source& source : given.others) {
    if (from_.empty() && !options_.is_replay) break;
    for (const Recollection::Passage& each : source.passages)
      text.add_other(source.context, each, RecalledText::Age::kAny);
  }
  text.list_in(found);
  return text.piece();
}

}  // namespace ctxvc::render
