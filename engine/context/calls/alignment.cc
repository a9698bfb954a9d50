#include "engine/context/calls/alignment.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "engine/context/calls/cut_values.h"
#include "engine/repository/history/abandoned.h"
#include "engine/repository/history/attachments.h"
#include "engine/text/redaction/earlier_cuts.h"
#include "messages/call/essence.h"
#include "messages/speaker.h"

namespace ctxvc::calls {
namespace {

using Kind = Match::Kind;

class Aligner {
 public:
  Aligner(Context& context, const std::vector<Message>& stored, std::span<const Given> given)
      : context_(context), stored_(stored), given_(given) {
    std::vector<ValueId> ids;
    ids.reserve(stored.size());
    for (const Message& each : stored) ids.push_back(each.value);
    context.values().prefetch(ids);
    prints_.reserve(stored.size());
    for (const ValueId id : ids) prints_.push_back(fingerprint_of(context, id));
  }

  std::vector<Match> run() {
    std::vector<Match> matches(given_.size());
    for (size_t i = 0, next = 0; i < given_.size() && next < stored_.size(); ++i) {
      matches[i] = {compare(i, next), next};
      if (matches[i].kind == Kind::kNew) matches[i] = search(i, next + 1);
      if (matches[i].kind != Kind::kNew) next = matches[i].index + 1;
    }
    return matches;
  }

 private:
  Kind compare(size_t i, size_t index) {
    const Given& given = given_[i];
    const Fingerprint& stored = *prints_[index];
    if (given.implied() != ValueId::kNone)
      return given.implied() == stored_[index].value ? Kind::kSame : Kind::kNew;
    if (given.spelling() == stored.spelling) return Kind::kSame;
    if (!stored.item_id.empty() && messages::is_item_reference(given.json()))
      return messages::item_id_of(given.json()) == stored.item_id ? Kind::kReference : Kind::kNew;
    if (stored.is_cut) return is_cut_form(i, index) ? Kind::kCut : Kind::kNew;
    return given.essence() == stored.essence ? Kind::kRespelled : Kind::kNew;
  }

  // What follows a message usually shows that it is the stored one. The last may as well be an edit
  // or a new question, so it must also be as long as what was cut.
  bool is_cut_form(size_t i, size_t index) {
    const json::View given = given_[i].json();
    const ValueId stored = stored_[index].value;
    const bool is_last = i + 1 == given_.size();
    if (!context_.values().readable(stored))
      return !is_last && has_reply() && messages::role_of(given) == stored_[index].role;
    return CutValues::fits_around_cuts(context_, stored, given) &&
           (!is_last || CutValues::of(context_)->fits_lengths(context_, stored, given));
  }

  // A request with none starts the conversation afresh.
  bool has_reply() {
    if (!has_reply_) {
      has_reply_ = std::ranges::any_of(
          given_, [](const Given& it) { return !it.json() || messages::is_reply(it.json()); });
    }
    return *has_reply_;
  }

  // For a caller that has left out or changed some messages.
  Match search(size_t i, size_t first) {
    if (by_essence_.empty()) index_stored();
    const Given& given = given_[i];
    if (given.implied() != ValueId::kNone || messages::is_item_reference(given.json())) {
      for (size_t index = first; index < stored_.size(); ++index) {
        if (const Kind kind = compare(i, index); kind == Kind::kSame || kind == Kind::kReference)
          return {kind, index};
      }
      return {};
    }
    const auto same = by_essence_.lower_bound({given.essence(), first});
    const size_t end =
        same != by_essence_.end() && same->first == given.essence() ? same->second : stored_.size();
    for (auto cut = std::ranges::lower_bound(cut_, first); cut != cut_.end() && *cut < end; ++cut) {
      if (compare(i, *cut) != Kind::kNew && is_confirmed(i, *cut)) return {Kind::kCut, *cut};
    }
    return end < stored_.size() ? Match{compare(i, end), end} : Match{};
  }

  // A message that has lost all of its text would match any other of its role. Out of its place, it
  // counts only if the next one matches too.
  bool is_confirmed(size_t i, size_t index) {
    const json::View stored(context_.values().text(stored_[index].value));
    if (stored && messages::reply_text(stored) != kForgotten) return true;
    return i + 1 < given_.size() && index + 1 < stored_.size() &&
           compare(i + 1, index + 1) != Kind::kNew;
  }

  void index_stored() {
    for (size_t index = 0; index < stored_.size(); ++index) {
      by_essence_.emplace(prints_[index]->essence, index);
      if (prints_[index]->is_cut) cut_.push_back(index);
    }
  }

  Context& context_;
  const std::vector<Message>& stored_;
  const std::span<const Given> given_;
  std::vector<std::shared_ptr<const Fingerprint>> prints_;
  std::set<std::pair<Digest, size_t>> by_essence_;
  std::vector<size_t> cut_;
  std::optional<bool> has_reply_;
};

}  // namespace

std::shared_ptr<const Fingerprint> fingerprint_of(Context& context, ValueId message) {
  static const std::string kRecipe = "call";
  return context.values().derived<Fingerprint>(message, kRecipe, [&] {
    const ValuePtr value = as_it_came(context, context.values().readable(message));
    if (!value) return std::make_shared<const Fingerprint>(Fingerprint{.is_cut = true});
    const json::View json(value->bytes);
    const Given given(value->bytes);
    return std::make_shared<const Fingerprint>(
        Fingerprint{.spelling = given.spelling(),
                    .essence = given.essence(),
                    .item_id = messages::item_id_of(json),
                    .is_reply = messages::is_reply(json),
                    .is_reasoning = messages::speaker_of(json) == "reasoning",
                    .is_cut = privacy::count_cuts(value->bytes) > 0});
  });
}

const Digest& Given::spelling() const {
  return spelling_ ? *spelling_ : spelling_.emplace(sha256({json_.raw()}));
}

const Digest& Given::essence() const {
  return essence_ ? *essence_ : essence_.emplace(sha256({messages::essence_of(json_)}));
}

size_t Alignment::count_matched() const {
  return matches.size() - std::ranges::count(matches, Kind::kNew, &Match::kind);
}

Alignment align(Context& context, Serial commit, std::span<const Given> given) {
  Alignment alignment;
  const VersionPtr version = context.version(commit);
  for (const auto& [key, message] : version->state.messages()) alignment.stored.push_back(message);
  alignment.matches = Aligner(context, alignment.stored, given).run();
  return alignment;
}

std::vector<Ref> recently_abandoned(const Context& context, Time now) {
  constexpr size_t kCountMax = 8;
  std::vector<Ref> found;
  for (auto ref = context.refs().lower_bound(kAbandonedPrefix);
       ref != context.refs().end() && ref->first.starts_with(kAbandonedPrefix); ++ref) {
    if (ref->second.kind == RefKind::kBranch && context.find_ref(ref->first, now) != nullptr)
      found.push_back(ref->second);
  }
  std::ranges::sort(found, std::greater(), &Ref::head);
  found.resize(std::min(found.size(), kCountMax));
  return found;
}

}  // namespace ctxvc::calls
