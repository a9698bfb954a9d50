#include "engine/prompt/render/thread.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace ctxvc::render {
namespace {

using Kind = Part::Kind;

// Whether a provider may refuse it without another message of its turn, or that one without it.
bool is_interlocked(const Parts& parts) {
  const bool is_models_item =
      parts.is_item && !parts.list.empty() && parts.list[0].speaker == Speaker::kAssistant;
  return is_models_item || parts.has(Kind::kCall) || parts.has(Kind::kResult) ||
         parts.has(Kind::kReasoning);
}

// Whether what follows it belongs with it.
bool is_unfinished(const Parts& parts) {
  return parts.has(Kind::kCall) ||
         (!parts.list.empty() && parts.list.back().kind == Kind::kReasoning);
}

// Finds each result's call. Ids may be missing, or be used again later in the turn.
class Pairing {
 public:
  void add_call(const PartRef& ref) {
    if (ref.step != step_) unanswered_in_step_ = calls_.size();
    step_ = ref.step;
    by_id_[ref.stored().id].push_back(calls_.size());
    calls_.push_back({.step = ref.step, .result = {.call = &ref.stored()}});
  }

  // Returns the step of its call. Empty if no call waits for it.
  std::optional<size_t> add_result(PartRef ref) {
    const std::optional<size_t> index = find(ref.stored());
    if (!index) return std::nullopt;
    ref.call = calls_[*index].result.call;
    calls_[*index].result = std::move(ref);
    return calls_[*index].step;
  }

  // Puts the results after the step that made their calls.
  std::vector<PartRef> weave(const std::vector<PartRef>& others) const {
    std::vector<PartRef> refs;
    auto call = calls_.begin();
    for (const PartRef& ref : others) {
      for (; call != calls_.end() && call->step < ref.step; ++call) refs.push_back(call->result);
      refs.push_back(ref);
    }
    for (; call != calls_.end(); ++call) refs.push_back(call->result);
    return refs;
  }

 private:
  struct Call {
    size_t step;
    PartRef result;
  };

  bool is_answered(size_t index) const { return calls_[index].result.parts != nullptr; }

  std::optional<size_t> find(const Part& result) {
    if (result.id.empty()) {
      size_t& next = unanswered_in_step_;
      while (next < calls_.size() && is_answered(next)) ++next;
      return next < calls_.size() ? std::optional(next) : std::nullopt;
    }
    // The first that waits in the latest step to use the id.
    std::deque<size_t>& waiting = by_id_[result.id];
    while (!waiting.empty() && (is_answered(waiting.front()) ||
                                calls_[waiting.front()].step != calls_[waiting.back()].step)) {
      waiting.pop_front();
    }
    return waiting.empty() ? std::nullopt : std::optional(waiting.front());
  }

  std::vector<Call> calls_;
  std::unordered_map<std::string_view, std::deque<size_t>> by_id_;
  size_t step_ = Item::kOurs;
  size_t unanswered_in_step_ = 0;
};

// Providers refuse reasoning that leads to nothing.
void drop_loose_reasoning(std::vector<PartRef>& refs) {
  bool leads_on = false;
  for (auto ref = refs.rbegin(); ref != refs.rend(); ++ref) {
    if (!ref->parts || ref->stored().kind != Kind::kReasoning) {
      leads_on = ref->parts && ref->stored().speaker == Speaker::kAssistant;
    } else if (!leads_on) {
      *ref = {};
    }
  }
  std::erase_if(refs, [](const PartRef& ref) { return !ref.parts && ref.call == nullptr; });
}

// Whether `next` belongs with the part before it. A reply may be stored as several messages, and
// one message may hold several replies with their results.
bool continues_step(const PartRef& last, const PartRef& next) {
  if (last.message == next.message) return !last.is(Kind::kResult) || !next.is_models();
  return last.is_models() && next.is_models() &&
         (last.is(Kind::kReasoning) || (last.parts->is_item && next.parts->is_item));
}

void arrange(const std::vector<PartRef>& messages,
             const std::function<bool(const Part&)>& is_left_out, Turn& turn) {
  constexpr int kPartBits = 24;
  Pairing pairing;
  std::vector<PartRef> others;
  PartRef last;
  size_t latest_step = 0;
  for (PartRef ref : messages) {
    std::vector<PartRef> orphans;  // They may not come between a step's calls and their results.
    for (; ref.part < ref.parts->list.size(); ++ref.part) {
      if (is_left_out(ref.stored())) continue;
      ref.step =
          last.parts && continues_step(last, ref) ? last.step : ref.message << kPartBits | ref.part;
      last = ref;
      if (ref.is_models()) latest_step = ref.step;
      if (ref.is(Kind::kCall)) pairing.add_call(ref);
      if (!ref.is(Kind::kResult)) {
        others.push_back(ref);
      } else if (const std::optional<size_t> step = pairing.add_result(ref); !step) {
        orphans.push_back(ref);
      } else if (*step != latest_step) {
        turn.late_result = ref.message;
      }
    }
    const auto own = std::ranges::lower_bound(others, ref.message, {}, &PartRef::message);
    others.insert(own != others.end() && own->is_models() ? others.end() : own, orphans.begin(),
                  orphans.end());
  }
  turn.refs = pairing.weave(others);
  drop_loose_reasoning(turn.refs);
}

}  // namespace

std::vector<size_t> Turn::steps() const {
  std::vector<size_t> starts;
  for (size_t i = 0; i < refs.size(); ++i) {
    if (refs[i].is_models() && (i == 0 || refs[i - 1].step != refs[i].step)) starts.push_back(i);
  }
  return starts;
}

Thread::Thread(const State& state, uint64_t turn, const PartRenderer& part_renderer,
               std::unordered_set<ValueId> covered, bool keeps_bound_reasoning)
    : state_(state), part_renderer_(part_renderer), covered_(std::move(covered)) {
  const size_t end = state.messages().size();
  // A user's message would have started a turn.
  const std::optional<size_t> user = turn == 0 ? std::nullopt : user_before(end, end);
  has_user_ = user.has_value();
  const size_t first = user ? with_retrieved_before(*user) : step_before(end).value_or(0);
  // The model must see what it is to answer.
  if (end > 0 && covered_.contains(at(end - 1).value.value)) {
    for (size_t i = first; i < end; ++i) covered_.erase(at(i).value.value);
  }
  const bool keeps = keeps_bound_reasoning || !part_renderer.writer().is_framed;
  turns_.push_back(
      read(first, end, [&](const Part& it) { return !keeps && it.is_bound_to_prefix(); }));
}

std::vector<PartRef> Thread::system() const {
  std::vector<PartRef> refs;
  std::unordered_multimap<size_t, const Parts*> seen;
  // From the newest back, since an instruction that is given again overrides those in between.
  for (size_t index = state_.system_messages().size(); index-- > 0;) {
    const ValueId value = state_.system_messages().at_index(index).value.value;
    PartRef ref{.value = value, .parts = part_renderer_.parts(value), .message = index};
    if (!ref.parts) continue;
    const auto [first, last] = seen.equal_range(ref.parts->hash);
    const auto repeats = [&](const auto& other) {
      return std::ranges::equal(other.second->list, ref.parts->list, {}, &Part::text, &Part::text);
    };
    if (ref.parts->list.empty() || std::any_of(first, last, repeats)) continue;
    seen.emplace(ref.parts->hash, ref.parts.get());
    for (ref.part = ref.parts->list.size(); ref.part-- > 0;) refs.push_back(ref);
  }
  std::ranges::reverse(refs);
  return refs;
}

const Turn* Thread::turn(size_t age) {
  while (age >= turns_.size()) {
    const size_t end = turns_.back().first;
    if (end == 0) return nullptr;
    std::optional<size_t> first =
        has_user_ ? user_before(end, part_renderer_.budget()) : step_before(end);
    if (!first && end > part_renderer_.budget()) return nullptr;
    turns_.push_back(read(first.value_or(0), end, [&](const Part& it) {
      return it.is_retrieved || (it.is_bound_to_prefix() && part_renderer_.writer().is_framed);
    }));
  }
  return &turns_[age];
}

size_t Thread::messages_before(const Turn& turn) const {
  if (turn.first == 0) return 0;
  size_t count = turn.first;
  const MessageKey start = at(turn.first).key;
  for (const auto& entry : state_.system_messages()) count -= entry.key < start ? 1 : 0;
  return count;
}

// Release 0.1.0 took the results in Gemini's and Bedrock's shapes for a user's messages.
bool Thread::starts_turn(size_t index) const {
  const Message& message = at(index).value;
  if (message.role != Role::kUser) return false;
  const auto parts = part_renderer_.parts(message.value);
  return !parts || !parts->has(Kind::kResult);
}

// Text is often retrieved for a question before the question is stored.
size_t Thread::with_retrieved_before(size_t first) const {
  for (; first > 0 && at(first - 1).value.role == Role::kOther; --first) {
    const auto parts = part_renderer_.parts(at(first - 1).value.value);
    if (!parts || parts->list.empty() || !parts->list[0].is_retrieved) break;
  }
  return first;
}

std::optional<size_t> Thread::user_before(size_t end, size_t distance_max) const {
  for (size_t i = end; i > 0 && end - i < distance_max; --i) {
    if (starts_turn(i - 1)) return i - 1;
  }
  return std::nullopt;
}

std::optional<size_t> Thread::step_before(size_t end) const {
  constexpr size_t kResultsMax = 256;
  std::optional<size_t> start;
  std::optional<size_t> last_result;
  for (size_t i = end; i-- > 0;) {
    const Message& message = at(i).value;
    const auto parts =
        message.role == Role::kSystem ? nullptr : part_renderer_.parts(message.value);
    if (!parts) continue;
    if (start && !is_unfinished(*parts)) return start;
    if (start || !parts->has(Kind::kResult)) {
      if (!start && last_result && !parts->has(Kind::kCall)) break;
      start = i;
    } else {
      if (!last_result) last_result = i;
      if (*last_result - i == kResultsMax) break;
    }
  }
  // A result that follows no call stands alone.
  return start ? start : last_result;
}

// Interlocked messages give way to a summary only all together.
void Thread::leave_out_covered(std::vector<PartRef>& messages) const {
  const bool they_stay = std::ranges::any_of(messages, [&](const PartRef& ref) {
    return is_interlocked(*ref.parts) && !covered_.contains(ref.value);
  });
  std::erase_if(messages, [&](const PartRef& ref) {
    return covered_.contains(ref.value) && !(they_stay && is_interlocked(*ref.parts));
  });
}

Turn Thread::read(size_t first, size_t end,
                  const std::function<bool(const Part&)>& is_left_out) const {
  std::vector<PartRef> messages;
  auto entry = state_.messages().from_index(first);
  for (size_t i = first; i < end; ++i, ++entry) {
    const Message& message = entry->value;
    auto parts = message.role == Role::kSystem ? nullptr : part_renderer_.parts(message.value);
    if (parts)
      messages.push_back({.value = message.value, .parts = std::move(parts), .message = i});
  }
  const size_t readable = messages.size();
  if (!covered_.empty()) leave_out_covered(messages);
  // The highest bit that changes between this turn's position and the next one's.
  const auto position = [&](size_t i) {
    return i < state_.messages().size() ? at(i).key.position : state_.next_position();
  };
  Turn turn{.first = first,
            .summarised = readable - messages.size(),
            .rank = static_cast<int>(std::bit_width(position(first) ^ position(end)))};
  arrange(messages, is_left_out, turn);
  return turn;
}

}  // namespace ctxvc::render
