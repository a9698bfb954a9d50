#include "engine/prompt/search/selection.h"

#include <algorithm>
#include <cmath>

#include "messages/speaker.h"

namespace ctxvc::search {

Filter::Kinds Filter::only(std::initializer_list<Sender::Kind> kinds) {
  Kinds set;
  for (const Sender::Kind kind : kinds) set.set(raw(kind));
  return set;
}

void Filter::require_role(std::string_view name) {
  if (name.empty()) return;
  const Sender sender = name == "fact" ? Sender{Sender::Kind::kFact}
                                       : Sender::of_message(messages::plain_message(name, ""));
  kinds &= only({sender.kind});
  role = sender.role;
}

Selection::Selection(const Index& index, const Placement& placement, const Filter& filter)
    : index_(index), placement_(placement), filter_(filter) {
  messages_end_.reserve(index.members().size());
  for (const Index::Member& member : index.members())
    messages_end_.push_back(filter.now < member.expires_at ? UINT32_MAX : 0);
  if (const Index::Member* own = filter.own ? index.find(*filter.own) : nullptr)
    messages_end_[own - index.members().data()] = filter.own_messages;
  for (const Sender& sender : index.senders())
    senders_.push_back(
        filter.kinds[raw(sender.kind)] && (filter.role == 0 || filter.role == sender.role) ? 1 : 0);
}

Placement::Totals Selection::totals() const {
  if (filter_.history) return index_.totals();
  Placement::Totals totals =
      filter_.kinds[raw(Sender::Kind::kFact)] ? placement_.of_facts : Placement::Totals();
  if ((filter_.kinds & ~Filter::only({Sender::Kind::kFact})).any()) {
    totals.passages += placement_.of_messages.passages;
    totals.words += placement_.of_messages.words;
  }
  return totals;
}

void keep_best(const Index& index, std::vector<Scored>& all, size_t count) {
  const auto is_better = [&](const Scored& a, const Scored& b) {
    if (a.score != b.score) return a.score > b.score;
    const Entry& one = index.entries()[a.entry];
    const Entry& other = index.entries()[b.entry];
    if (one.member != other.member)
      return index.members()[one.member].name < index.members()[other.member].name;
    return std::tie(one.value, other.commit_distance) > std::tie(other.value, one.commit_distance);
  };
  if (all.size() > count) {
    std::nth_element(all.begin(), all.begin() + static_cast<ptrdiff_t>(count), all.end(),
                     is_better);
    all.resize(count);
  }
  std::ranges::sort(all, is_better);
}

void Bm25::add_texts(Placement::Totals totals) {
  if (is_complete_) return;
  if (first_passages_ == 0) first_passages_ = totals.passages;
  totals_.passages += totals.passages;
  totals_.words += totals.words;
  texts_per_word_ = static_cast<float>(totals_.passages) /
                    static_cast<float>(std::max<int64_t>(totals_.words, 1));
}

void Bm25::rank_fairly(const std::function<void()>& look) {
  constexpr int64_t kEnoughPassages = 10'000;
  look();
  is_complete_ = true;
  if (4 * first_passages_ < 3 * totals_.passages && first_passages_ < kEnoughPassages) look();
}

float Bm25::rarity_at(size_t holders) const {
  // Among a handful of texts, a word that they all have is still no common word.
  constexpr float kOtherTexts = 50;
  const auto held = static_cast<float>(holders);
  return std::log(1 + (std::max(static_cast<float>(totals_.passages) - held, 0.0F) + kOtherTexts) /
                          (held + 0.5F));
}

}  // namespace ctxvc::search
