#include "engine/prompt/search/ranking.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace ctxvc::search {
namespace {

// These bound a query's work. The strongest clues find the candidates, up to a number of postings
// that grows with the index. Weaker ones are only looked up for those, and the weakest are dropped.
constexpr size_t kCluesMax = 64;
constexpr size_t kLeadingPostingsMin = 8000;
constexpr size_t kPassagesPerLeadingPosting = 16;
constexpr size_t kPostingsMax = 400'000;

// How much a clue in a neighbouring message counts, from four before to four after. The message two
// before is mostly by the same speaker, on the same subject.
constexpr int kReach = 4;
constexpr std::array<float, 2 * kReach + 1> kNeighbourWeights = {0.2F, 0.2F,  0.5F, 0.35F, 1,
                                                                 0.4F, 0.25F, 0.2F, 0.2F};
constexpr float kWeightOfQuestionBefore = 0.55F;

// A long conversation is scored as stretches of this many messages. The best adds this share of the
// best message's score to each of its own.
constexpr uint32_t kStretchMessages = 64;
constexpr float kStretchWeight = 0.5F;

constexpr float kSynonymWeight = 0.3F;
// A speaker's name mostly occurs where the others address them.
constexpr float kNameWeight = 0.2F;

// A passage with the very meaning of the question scores as this many of the rarest words would.
constexpr float kMeaningWeight = 2.5F;
// How far from the baseline towards 1 a similarity must be to make a passage relevant by itself.
constexpr float kRelevantCloseness = 0.3F;

// Each of these is the logarithm of a factor.
constexpr float kFirstNamedBoost = 0.6F;
constexpr float kOtherNamedBoost = 0.3F;
constexpr float kUsersBoost =
    0.6F;  // Long replies would drown the short statements that they answer.
constexpr float kDayBoost = 1.0F;
constexpr float kPeriodBoost = 0.8F;
constexpr float kTellsWhenBoost = 0.3F;

// A message that only asks the same again matches best of all, and answers nothing.
constexpr float kEchoFactor = 0.3F;

}  // namespace

// Ranks one selection. It adds up the clues of each passage, takes the best as seeds, and then
// scores the seeds and their neighbours with each other's clues.
class Ranking::Pass {
 public:
  Pass(Ranking& ranking, const Selection& selection)
      : ranking_(ranking),
        question_(ranking.question_),
        bm25_(ranking.bm25_),
        selection_(selection),
        index_(selection.index()),
        placement_(selection.placement()),
        sums_(index_.passage_count()) {}

  Ranked run(size_t count) {
    bm25_.add_texts(selection_.totals());
    weigh_senders();
    if (!question_.names_only_days) choose_clues();
    for (Clue& clue : clues_) clue.leads ? find_holders(clue) : weigh(clue, clue.frequency);
    if (question_.names_only_days) add_days();
    word_clue_count_ = clues_.size();
    if (question_.meaning && !question_.names_only_days) add_meaning(*question_.meaning);
    score_stretches();

    Ranked ranked;
    const size_t seed_count = std::max<size_t>(64, 2 * count);
    ranked.best = with_neighbours(seeds(seed_count));
    ranked.total = ranked.best.size() + held_.size() - std::min(held_.size(), seed_count);
    keep_best(index_, ranked.best, std::max(count, kFirstHits));
    put_corrections_first(ranked.best);
    ranked.best.resize(std::min(count, ranked.best.size()));
    return ranked;
  }

 private:
  // One thing that speaks for a passage: a word of the question, its synonyms, or its meaning.
  struct Clue {
    struct Holder {
      uint32_t passage;
      float score;
    };

    size_t number = 0;  // For `Bm25`.
    std::vector<Term> terms;
    float weight = 1;
    size_t frequency = 0;  // A rough count of holders.
    bool leads = true;
    bool is_meaning = false;  // Its holders then have a closeness in place of a count.

    float value = 0;  // The weight times the rarity.
    std::vector<Holder> holders;
  };

  static constexpr size_t kFirstHits = 10;

  const Entry& entry(uint32_t number) const { return index_.entries()[number]; }

  void weigh_senders() {
    const auto is_called = [](const Sender& sender, uint32_t name) {
      return sender.first_name == name || sender.last_name == name;
    };
    for (const uint32_t name : question_.names) {
      if (std::ranges::any_of(index_.senders(),
                              [&](const Sender& it) { return is_called(it, name); }))
        named_.push_back(name);
    }
    for (const Sender& sender : index_.senders()) {
      const auto name =
          std::ranges::find_if(named_, [&](uint32_t it) { return is_called(sender, it); });
      const bool is_users =
          sender.kind == Sender::Kind::kUser || sender.kind == Sender::Kind::kFact;
      const bool is_favoured =
          question_.asks_what_assistant_said ? sender.kind != Sender::Kind::kTool : is_users;
      sender_factors_.push_back(std::exp((is_favoured ? kUsersBoost : 0) +
                                         (name == named_.end()     ? 0
                                          : name == named_.begin() ? kFirstNamedBoost
                                                                   : kOtherNamedBoost)));
    }
  }

  void choose_clues() {
    Analyser& analyser = ranking_.analyser_;
    for (size_t i = 0; i < question_.parts.size(); ++i) {
      const auto& [word, weight] = question_.parts[i];
      const bool is_name = std::ranges::count(named_, Sender::short_hash(word.hash)) > 0;
      Clue own{2 * i, analyser.terms_of(question_.text, word, index_.languages()),
               weight * (is_name ? kNameWeight : 1)};
      Clue similar{2 * i + 1, analyser.synonyms_of(question_.text, word), weight * kSynonymWeight};
      for (Clue* clue : {&own, &similar}) {
        for (const Term term : clue->terms) clue->frequency += index_.frequency_of(term);
        if (clue->frequency > 0) clues_.push_back(*clue);
      }
      question_value_ += own.weight * bm25_.rarity_at(std::max<size_t>(own.frequency, 1));
    }
    std::ranges::stable_sort(clues_, std::greater(), [&](const Clue& it) {
      return it.weight * bm25_.rarity_at(it.frequency);
    });
    size_t kept = 0;
    for (size_t postings = 0; kept < std::min(clues_.size(), kCluesMax - 1); ++kept) {
      if ((postings += clues_[kept].frequency) > kPostingsMax && kept > 0) break;
      clues_[kept].leads =
          kept == 0 ||
          postings <= kLeadingPostingsMin + index_.passage_count() / kPassagesPerLeadingPosting;
    }
    clues_.resize(kept);
  }

  static void keep_first_of_each_passage(std::vector<Clue::Holder>& holders) {
    const auto is_same = [](auto& a, auto& b) { return a.passage == b.passage; };
    holders.erase(std::unique(holders.begin(), holders.end(), is_same), holders.end());
  }

  void find_holders(Clue& clue) {
    std::vector<Clue::Holder>& holders = clue.holders;
    holders.reserve(clue.frequency);
    for (const Term term : clue.terms) {
      const auto earlier = std::ssize(holders);
      index_.for_each_holder(term, [&](uint32_t passage, uint32_t count) {
        if (selection_.has(index_.entry_of(passage)))
          holders.push_back({passage, static_cast<float>(count)});
      });
      if (earlier > 0)
        std::ranges::inplace_merge(holders, holders.begin() + earlier, {}, &Clue::Holder::passage);
    }
    if (clue.terms.size() > 1) keep_first_of_each_passage(holders);
    weigh(clue, holders.size());
  }

  void weigh(Clue& clue, size_t holders) {
    bm25_.add_holders(clue.number, holders);
    clue.value = clue.weight * bm25_.rarity_of(clue.number);
  }

  uint32_t stretch_of(uint32_t number) const {
    return first_stretches_[entry(number).member] + placement_.places[number] / kStretchMessages;
  }

  // It also turns the holders' counts into scores.
  void score_stretches() {
    std::vector<float> sizes;
    size_t messages = 0;
    for (const std::vector<uint32_t>& line : placement_.messages) {
      first_stretches_.push_back(sizes.size());
      messages += line.size();
      for (size_t first = 0; first < line.size(); first += kStretchMessages)
        sizes.push_back(
            static_cast<float>(std::min<size_t>(line.size() - first, kStretchMessages)));
    }
    const float stretches_per_message =
        static_cast<float>(sizes.size()) / static_cast<float>(std::max<size_t>(messages, 1));
    stretches_.resize(sizes.size());
    std::vector<float> counts(sizes.size());
    std::vector<uint32_t> counted;
    for (Clue& clue : clues_) {
      for (Clue::Holder& holder : clue.holders) {
        if (const uint32_t number = index_.entry_of(holder.passage); !entry(number).is_fact) {
          const uint32_t stretch = stretch_of(number);
          if (counts[stretch] == 0) counted.push_back(stretch);
          counts[stretch] += holder.score;
        }
        const auto length = static_cast<float>(index_.length_of(holder.passage));
        holder.score =
            clue.value * (clue.is_meaning ? holder.score : bm25_.frequency(holder.score, length));
        if (sums_[holder.passage] == 0) held_.push_back(holder.passage);
        best_sum_ = std::max(best_sum_, sums_[holder.passage] += holder.score);
      }
      for (const uint32_t stretch : counted) {
        const float count = std::exchange(counts[stretch], 0);
        stretches_[stretch] +=
            clue.value * count / (count + 1 + sizes[stretch] * stretches_per_message);
      }
      counted.clear();
    }
    const float best = stretches_.empty() ? 0 : std::ranges::max(stretches_);
    for (float& score : stretches_)
      score = best > 0 ? score / best * kStretchWeight * best_sum_ : 0;
  }

  // The passages that are nearer to the question than most make one more clue. Closeness runs from
  // 0, for the mean of all passages, to 1, so it means the same whatever the model.
  void add_meaning(const Meaning& meaning) {
    // A few passages say little about the mean, so the baseline counts as this many more.
    constexpr double kBaselineCount = 16;
    std::vector<EmbeddingTable::Similarity> all = index_.similarities_to(meaning);
    std::erase_if(all, [&](auto& it) { return !selection_.has(index_.entry_of(it.passage)); });
    double sum = kBaselineCount * meaning.baseline;
    for (const auto [passage, cosine] : all) sum += cosine;
    const auto mean = static_cast<float>(sum / (kBaselineCount + static_cast<double>(all.size())));
    const float rest = std::max(1 - mean, 0.01F);
    Clue clue{.is_meaning = true, .value = kMeaningWeight * bm25_.rarity_at(1)};
    for (const auto [passage, cosine] : all) {
      if (cosine > mean) clue.holders.push_back({passage, (cosine - mean) / rest});
    }
    std::ranges::sort(clue.holders, [](const Clue::Holder& a, const Clue::Holder& b) {
      return std::tie(a.passage, b.score) < std::tie(b.passage, a.score);
    });
    keep_first_of_each_passage(clue.holders);
    const float relevant_cosine = meaning.baseline + kRelevantCloseness * (1 - meaning.baseline);
    // Small talk, such as "ok", is near in meaning to any other short message.
    constexpr size_t kWordsMin = 2;
    if (question_.is_inquiry || question_.topic_words >= kWordsMin)
      relevant_meaning_ = clue.value * std::max((relevant_cosine - mean) / rest, 0.01F);
    clues_.push_back(std::move(clue));
  }

  // All that was said in the question's periods makes the one clue.
  void add_days() {
    Clue clue{.value = bm25_.rarity_at(1)};
    for (uint32_t number = 0; number < index_.entries().size(); ++number) {
      const std::chrono::sys_days day(std::chrono::days(entry(number).happened_at / kSecondsInDay));
      const auto has_day = [&](const entities::Period& it) { return it.distance_to(day) == 0; };
      if (selection_.has(number) && std::ranges::any_of(question_.periods, has_day))
        clue.holders.push_back({entry(number).first_passage, 1});
    }
    clues_.push_back(std::move(clue));
  }

  float factor_of_day(uint32_t number) const {
    const auto [known, is_new] = day_factors_.try_emplace(number);
    if (!is_new) return known->second;
    float boost = 0;
    for (const entities::Period& period : question_.periods) {
      // People tell of an event for days after it, and plan it a little before.
      const auto distance =
          static_cast<float>(period.distance_to(std::chrono::sys_days(std::chrono::days(number))));
      const float share =
          distance == 0 ? 1 : 0.8F * std::exp(distance > 0 ? -distance / 7 : distance / 2);
      boost = std::max(boost, share * (period.first == period.last ? kDayBoost : kPeriodBoost));
    }
    return known->second = std::exp(boost);
  }

  float factor_of(const Entry& it) const {
    return sender_factors_[it.sender] *
           (question_.asks_when && it.tells_when ? std::exp(kTellsWhenBoost) : 1) *
           (question_.periods.empty() ? 1 : factor_of_day(it.happened_at / kSecondsInDay));
  }

  // A fact has no stretch to speak for it, so it takes the share that its own score has.
  float full_score(uint32_t number, float sum) const {
    const Entry& it = entry(number);
    return (sum + (it.is_fact ? kStretchWeight * sum : stretches_[stretch_of(number)])) *
           factor_of(it);
  }

  uint32_t best_passage_of(uint32_t number) const {
    const auto first = sums_.begin() + entry(number).first_passage;
    return std::max_element(first, sums_.begin() + index_.passages_end(number)) - first;
  }

  // The entries of the best passages, some perhaps twice.
  std::vector<Scored> seeds(size_t count) const {
    std::vector<Scored> found;
    float least = 0;
    for (const uint32_t passage : held_) {
      const uint32_t number = index_.entry_of(passage);
      const float score = full_score(number, sums_[passage]);
      if (score < least) continue;
      found.push_back({.entry = number, .score = score});
      if (found.size() < 8 * count) continue;
      keep_best(index_, found, count);
      least = found.back().score;
    }
    keep_best(index_, found, count);
    return found;
  }

  // A candidate's score for each clue, in its best passage. Empty for another entry.
  std::span<const float> clues_of(uint32_t number) const {
    const auto found = rows_.find(number);
    if (found == rows_.end()) return {};
    return std::span(scores_).subspan(found->second * clues_.size(), clues_.size());
  }

  // `passages` are sorted.
  void score_clue(size_t column, const std::vector<uint32_t>& passages) {
    const Clue& clue = clues_[column];
    const auto for_candidates = [&](auto score_of) {
      return [&, score_of, row = size_t{0}](uint32_t passage, auto held) mutable {
        while (row < passages.size() && passages[row] < passage) ++row;
        if (row < passages.size() && passages[row] == passage)
          scores_[row * clues_.size() + column] = score_of(passage, held);
      };
    };
    if (clue.leads) {
      auto note = for_candidates([](uint32_t, float score) { return score; });
      for (const auto [passage, score] : clue.holders) note(passage, score);
      return;
    }
    const auto score_of = [&](uint32_t passage, uint32_t count) {
      return clue.value * bm25_.frequency(static_cast<float>(count),
                                          static_cast<float>(index_.length_of(passage)));
    };
    for (const Term term : clue.terms) index_.for_each_holder(term, for_candidates(score_of));
  }

  std::vector<Scored> with_neighbours(const std::vector<Scored>& seeds) {
    std::vector<uint32_t> candidates;
    for (const Scored& seed : seeds) {
      for (int step = -2; step <= 2; ++step)
        candidates.push_back(selection_.neighbour_of(seed.entry, step));
    }
    std::erase(candidates, Placement::kAbsent);
    std::ranges::sort(candidates);
    candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());

    std::vector<Scored> scored;
    std::vector<uint32_t> passages;
    rows_.reserve(candidates.size());
    for (const uint32_t number : candidates) {
      rows_.emplace(number, scored.size());
      scored.push_back({number, best_passage_of(number)});
      passages.push_back(entry(number).first_passage + scored.back().passage);
    }
    scores_.resize(candidates.size() * clues_.size());
    for (size_t column = 0; column < clues_.size(); ++column) score_clue(column, passages);
    // A message that has no clue of its own is never the first hit.
    float best = 0;
    for (Scored& each : scored) score_with_neighbours(each);
    const auto has_clue = [&](const Scored& it) {
      return std::ranges::max(clues_of(it.entry)) > 0;
    };
    for (const Scored& each : scored) best = has_clue(each) ? std::max(best, each.score) : best;
    for (Scored& each : scored)
      each.score = has_clue(each) ? each.score : std::min(each.score, 0.99F * best);
    return scored;
  }

  bool is_echo(uint32_t number) const {
    if (!entry(number).asks) return false;
    const std::span<const float> words = clues_of(number).first(word_clue_count_);
    const size_t shared = std::ranges::count_if(words, [](float score) { return score > 0; });
    return shared >= question_.parts.size() &&
           index_.length_of(entry(number).first_passage) <= question_.length + 1;
  }

  // Each clue counts once, where it is strongest. So a message gains most from the words that it
  // lacks.
  void score_with_neighbours(Scored& scored) const {
    std::array<float, kCluesMax> strongest{};
    for (int step = -kReach; step <= kReach; ++step) {
      const uint32_t other = selection_.neighbour_of(scored.entry, step);
      if (other == Placement::kAbsent) continue;
      const float weight = step == -1 && entry(other).asks ? kWeightOfQuestionBefore
                                                           : kNeighbourWeights.at(step + kReach);
      const std::span<const float> scores = clues_of(other);
      for (size_t clue = 0; clue < scores.size(); ++clue)
        strongest[clue] = std::max(strongest[clue], weight * scores[clue]);
    }
    float sum = 0;
    for (size_t clue = 0; clue < word_clue_count_; ++clue) sum += strongest[clue];
    const float meaning = strongest.at(word_clue_count_);
    scored.score =
        full_score(scored.entry, sum + meaning) * (is_echo(scored.entry) ? kEchoFactor : 1);

    // A long message shares little of itself with any one passage, so two rare words are enough
    // too.
    const float rarest = bm25_.rarity_at(1);
    scored.is_relevant =
        meaning >= relevant_meaning_ || (sum >= std::min(0.4F * rarest, 1.5F) &&
                                         sum >= std::min(0.2F * question_value_, 1.5F * rarest));
  }

  // Whether `newer` may correct `older`: it is a later statement of the same kind of speaker, and
  // has this share of the clues that `older` has.
  bool may_correct(uint32_t newer, uint32_t older, float share) const {
    const Entry& late = entry(newer);
    const Entry& early = entry(older);
    const bool is_later = late.member == early.member && late.happened_at == early.happened_at
                              ? late.value > early.value
                              : std::tie(late.happened_at, late.arrived_at, late.member) >
                                    std::tie(early.happened_at, early.arrived_at, early.member);
    if (!is_later || late.asks || late.sender != early.sender) return false;
    float shared = 0;
    float all = 0;
    for (size_t clue = 0; clue < word_clue_count_; ++clue) {
      const float value = clues_of(older)[clue] > 0 ? clues_[clue].value : 0;
      all += value;
      shared += clues_of(newer)[clue] > 0 ? value : 0;
    }
    return all > 0 && shared >= share * all;
  }

  // It only reorders the first hits, which keep their scores' order.
  void put_corrections_first(std::vector<Scored>& hits) const {
    if (!question_.periods.empty()) return;
    for (size_t late = 1; late < std::min(hits.size(), kFirstHits); ++late) {
      // One that repeats the words goes before what it corrects, and a looser one just after the
      // best.
      size_t early = 0;
      while (early < late && !may_correct(hits[late].entry, hits[early].entry, 0.8F) &&
             !(early == 1 && may_correct(hits[late].entry, hits[0].entry, 0.3F)))
        ++early;
      for (size_t i = late; i > early; --i) {
        std::swap(hits[i], hits[i - 1]);
        std::swap(hits[i].score, hits[i - 1].score);
      }
    }
    // Equal scores would be sorted again.
    for (size_t i = std::min(hits.size(), kFirstHits); i-- > 1;)
      hits[i - 1].score = std::max(hits[i - 1].score, std::nextafter(hits[i].score, INFINITY));
  }

  Ranking& ranking_;
  const Question& question_;
  Bm25& bm25_;
  const Selection& selection_;
  const Index& index_;
  const Placement& placement_;

  std::vector<uint32_t> named_;  // The speakers' names in the question, in order.
  std::vector<float> sender_factors_;
  std::vector<Clue> clues_;  // Those of words, and then that of the meaning if there is one.
  size_t word_clue_count_ = 0;
  float relevant_meaning_ =
      INFINITY;                 // From this score on, the meaning alone makes a hit relevant.
  float question_value_ = 0;    // Of all its words, whether or not any passage has them.
  std::vector<float> sums_;     // Of the clues in each passage.
  std::vector<uint32_t> held_;  // The passages that have a sum.
  float best_sum_ = 0;
  mutable absl::flat_hash_map<uint32_t, float> day_factors_;
  std::vector<uint32_t> first_stretches_;         // Of each member.
  std::vector<float> stretches_;                  // What each adds to its messages.
  absl::flat_hash_map<uint32_t, uint32_t> rows_;  // Of each candidate in `scores_`.
  std::vector<float> scores_;
};

Ranked Ranking::rank(const Selection& selection, size_t count) {
  return Pass(*this, selection).run(count);
}

Ranked rank_by_similarity(const Selection& selection, const Meaning& meaning, size_t count) {
  const Index& index = selection.index();
  absl::flat_hash_map<uint32_t, float> best;
  for (const auto [passage, cosine] : index.similarities_to(meaning)) {
    if (!selection.has(index.entry_of(passage))) continue;
    float& score = best.try_emplace(index.entry_of(passage), cosine).first->second;
    score = std::max(score, cosine);
  }
  Ranked ranked{.total = best.size()};
  for (const auto& [entry, score] : best) ranked.best.push_back({.entry = entry, .score = score});
  keep_best(index, ranked.best, count);
  return ranked;
}

}  // namespace ctxvc::search
