#include "engine/context/calls/cut_values.h"

#include <algorithm>
#include <numeric>

#include "base/json.h"
#include "base/text.h"
#include "engine/repository/history/attachments.h"
#include "engine/text/redaction/earlier_cuts.h"
#include "messages/call/essence.h"

namespace ctxvc::calls {
namespace {

std::string whole_text_of(Context& context, ValueId id) {
  const ValuePtr value = as_it_came(context, context.values().readable(id));
  return value ? value->bytes : "";
}

bool differs_only_at_cuts(json::View stored, json::View given) {
  return json::equivalent(json::View(privacy::with_earlier_cuts(stored, given)), stored);
}

}  // namespace

std::shared_ptr<const CutValues> CutValues::of(Context& context) {
  return context.values().derived<CutValues>(
      ValueId::kNone, fmt::format("cuts {}", context.epoch()), [&] {
        std::map<ValueId, Cuts> cuts;
        for (const Erasure& erasure :
             context.epoch() > 0 ? context.erasures() : std::vector<Erasure>()) {
          if (erasure.status == Erasure::Status::kRestored) continue;
          for (const auto& [id, more] : erasure.pending_cuts) cuts[id] = joined(cuts[id], more);
          for (const Erasure::Remainder& each : erasure.remainders)
            cuts[each.id] = joined(cuts[each.id], each.cuts);
        }
        auto made = std::make_shared<CutValues>();
        for (const auto& [id, list] : cuts) {
          if (!context.values().stored(id)) continue;  // It has been collected since.
          for (const privacy::Redaction::Cut& each : list)
            made->lengths_[id].push_back(each.length);
        }
        return made;
      });
}

bool CutValues::fits_around_cuts(Context& context, ValueId stored, json::View given) {
  const std::string text = whole_text_of(context, stored);
  return json::View(text).is_object() && !json::check(text) &&
         (differs_only_at_cuts(json::View(text), given) ||
          differs_only_at_cuts(json::View(messages::essence_of(json::View(text))),
                               json::View(messages::essence_of(given))));
}

bool CutValues::fits_lengths(Context& context, ValueId stored, json::View given) const {
  const auto found = lengths_.find(stored);
  const std::string rest = messages::essence_of(json::View(whole_text_of(context, stored)));
  if (found == lengths_.end() || found->second.size() != privacy::count_cuts(rest)) return true;
  const std::string whole = messages::essence_of(given);
  const size_t cut = std::reduce(found->second.begin(), found->second.end());
  const size_t offered = whole.size() + found->second.size() * kForgotten.size() - rest.size();
  // An escape takes up to three times the bytes of its character.
  const bool may_have_escapes =
      std::ranges::any_of(whole, [](unsigned char it) { return it >= 0x80 || it == '\\'; });
  return offered == cut || (may_have_escapes && offered < cut && cut <= 3 * offered);
}

ValueId CutValues::find_message(Context& context, json::View given,
                                const std::set<ValueId>& taken) const {
  for (const auto& [id, lengths] : lengths_) {
    // With nothing left of its text, any message of that length would fit.
    if (!taken.contains(id) && fits_around_cuts(context, id, given) &&
        fits_lengths(context, id, given) &&
        messages::reply_text(json::View(context.values().text(id))) != kForgotten)
      return id;
  }
  return ValueId::kNone;
}

std::string CutValues::cut_alike(Context& context, std::string json) const {
  for (const auto& [id, lengths] : lengths_) {
    std::string cut =
        privacy::with_cuts_between_same_words(context.values().text(id), lengths, json);
    if (cut != json && !json::check(cut)) json = std::move(cut);
  }
  return json;
}

}  // namespace ctxvc::calls
