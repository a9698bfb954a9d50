#include "engine/prompt/render/tool_loop.h"

#include <algorithm>

#include "base/error.h"
#include "engine/context/writing/report.h"
#include "engine/prompt/render/notes.h"
#include "engine/prompt/render/receipt_reading.h"

namespace ctxvc::render {

namespace {

// A loop starts afresh after this many steps, which bounds the work of a first render.
constexpr size_t kStepsMax = 256;

// The prompt that the model was given before one of its steps.
struct Sent {
  std::optional<Composition> composition;  // Empty if it can't be worked out.
  bool is_certain = false;                 // Otherwise it is our best guess.

  size_t memory_bytes() const { return composition ? composition->memory_bytes() : sizeof(Sent); }
};

// What that prompt was made from.
struct Basis {
  size_t step;
  CommitPtr reply;   // The commit that added the step.
  CommitPtr commit;  // The one that was rendered.
  std::optional<Receipt> receipt;
};

// Whether the model is to go on with the same turn after these parts.
bool awaits_model(std::span<const PartRef> refs) {
  const auto last = std::find_if(refs.rbegin(), refs.rend(), [](const PartRef& ref) {
    return !ref.parts || !ref.stored().is_retrieved;
  });
  return last != refs.rend() && (last->call != nullptr || last->is(Part::Kind::kOpaque));
}

std::optional<Receipt> receipt_in(Context& context, const Commit& reply) {
  const json::View attached = json::View(context.values().text(reply.metadata))["receipt"];
  try {
    return attached ? std::optional(Receipt::parse(attached)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // The caller's own metadata has a member of that name.
  }
}

// Whether the commits after `first`, up to `last`, leave alone all that a prompt of `first` has,
// other than its facts.
bool only_adds(Context& context, const Commit& first, CommitPtr last, uint64_t position) {
  const auto keeps_prompt = [&](const Change& change) {
    if (const auto* edit = std::get_if<MessageChange>(&change)) {
      return edit->key.position >= position && edit->message &&
             edit->message->role != Role::kSystem;
    }
    const auto* edit = std::get_if<DocumentChange>(&change);
    return edit == nullptr || edit->document == Document::kPins ||
           edit->document == Document::kSettings;
  };
  for (; last->serial > first.serial; last = context.commit(last->first_parent())) {
    if (last->seal || last->parents.empty() || !std::ranges::all_of(last->changes, keeps_prompt))
      return false;
  }
  return last->serial == first.serial;
}

class ToolLoop {
 public:
  ToolLoop(const Renderer& renderer, const Reading& now, const policy::Policy& policy,
           const PartRenderer& part_renderer, const Options& options)
      : renderer_(renderer),
        now_(now),
        policy_(policy),
        part_renderer_(part_renderer),
        options_(options),
        context_(now.context()),
        thread_(now.state(), now.moment().turn, part_renderer, {}, /*keeps_bound_reasoning=*/true),
        turn_(*thread_.turn(0)),
        starts_(turn_.steps()) {}

  Composition compose(Composer& composer) {
    // Go back to a prompt that is cached, or that nothing was carried over into.
    std::vector<Basis> bases;
    std::shared_ptr<const Sent> sent;
    for (size_t step = thread_.has_user() ? starts_.size() : 0; step > 0 && !sent; --step) {
      std::optional<Basis> basis =
          basis_of(step - 1, bases.empty() ? now_.version().commit : bases.back().commit);
      if (!basis) break;
      sent = context_.values().find_derived<Sent>(first_of(step - 1).value, recipe());
      if (!sent) bases.push_back(std::move(*basis));
    }
    for (auto basis = bases.rbegin(); basis != bases.rend(); ++basis) {
      sent = context_.values().derived<Sent>(first_of(basis->step).value, recipe(), [&] {
        return std::make_shared<const Sent>(work_out(*basis, sent.get()));
      });
    }
    return after(starts_.size(), sent.get(), composer, /*may_be_extended=*/false);
  }

 private:
  const PartRef& first_of(size_t step) const { return turn_.refs[starts_[step]]; }

  std::span<const PartRef> refs_of(size_t step) const {
    const size_t end = step + 1 < starts_.size() ? starts_[step + 1] : turn_.refs.size();
    return std::span(turn_.refs).subspan(starts_[step], end - starts_[step]);
  }

  // The commit that wrote the message before the step.
  Serial writer_before(size_t step) const {
    const size_t index = first_of(step).message;
    return index == 0 ? Serial::kNone
                      : writer_of(now_.state().messages().at_index(index - 1).value.value);
  }

  // Null unless the model may have made the step from a prompt of ours. It can't have if the step
  // was imported, or was stored together with what it answers.
  CommitPtr reply_commit(size_t step) const {
    const Serial serial = writer_of(first_of(step).value);
    const bool shares_message = step > 0 && first_of(step - 1).message == first_of(step).message;
    if (shares_message || serial == writer_before(step)) return nullptr;
    CommitPtr commit = context_.find_commit(serial);
    return commit && !commit->happened_at ? commit : nullptr;
  }

  // Empty unless the prompt before the step can be carried over into the prompt at `later`.
  std::optional<Basis> basis_of(size_t step, const CommitPtr& later) const {
    const size_t message = first_of(step).message;
    // A late result takes the place of the note that stood for it.
    const bool has_late_result = turn_.late_result && *turn_.late_result > message;
    if (has_late_result || (step + 1) % kStepsMax == 0 || !awaits_model(refs_of(step)))
      return std::nullopt;
    Basis basis{step, reply_commit(step)};
    if (!basis.reply || basis.reply->parents.empty()) return std::nullopt;

    basis.receipt = receipt_in(context_, *basis.reply);
    if (basis.receipt) {
      const Options& options = basis.receipt->options;
      if (basis.receipt->is_minimal || options.budget != part_renderer_.budget() ||
          options.format != part_renderer_.writer().format) {
        return std::nullopt;
      }
      basis.commit = find_commit(context_, basis.receipt->own.pin.commit);
    } else {
      // The daemon's own commits are more likely to have come while the model was at work.
      basis.commit = context_.commit(basis.reply->first_parent());
      while (basis.commit->origin != Origin::kCaller && !basis.commit->parents.empty()) {
        basis.commit = context_.commit(basis.commit->first_parent());
      }
    }
    const uint64_t position = now_.state().messages().at_index(message).key.position;
    if (!basis.commit || basis.commit->serial < writer_before(step) ||
        basis.commit->serial >= basis.reply->serial ||
        !only_adds(context_, *basis.commit, later, position)) {
      return std::nullopt;
    }
    return basis;
  }

  // All that a cached prompt depends on, beyond the history that leads to its step. An erasure here
  // empties the cache.
  const std::string& recipe() {
    if (!recipe_.empty()) return recipe_;
    Encoder out;
    out.bytes("l").number(raw(part_renderer_.writer().format)).number(part_renderer_.budget());
    out.number(raw(options_.recalls))
        .number(raw(options_.is_replay))
        .text(options_.recall_from)
        .text(options_.within);
    out.number(std::hash<std::string_view>()(now_.policy_text()));
    for (const Ancestor& each : now_.ancestors()) out.bytes(each.id.view()).number(each.epoch);
    return recipe_ = out.take();
  }

  // Whether the first `count` steps have bound reasoning, and were all made without us.
  bool saw_only_messages(size_t count) const {
    if (!has_bound_reasoning(count) || context_.epoch_rose_after(writer_of(first_of(0).value)))
      return false;
    for (size_t step = 0; step < count; ++step) {
      if (reply_commit(step)) return false;
    }
    return true;
  }

  bool has_bound_reasoning(size_t count) const {
    const size_t end = count < starts_.size() ? starts_[count] : turn_.refs.size();
    return std::ranges::any_of(std::span(turn_.refs).first(end), [&](const PartRef& ref) {
      return ref.parts && ref.stored().is_bound_to_prefix() &&
             !part_renderer_.piece(ref, kUncapped)->is_dropped;
    });
  }

  // The prompt after the first `count` steps. `sent` is the one before the last of them, or null.
  Composition after(size_t count, const Sent* sent, Composer& composer,
                    bool may_be_extended) const {
    if (sent != nullptr && sent->composition) {
      if (auto extended =
              composer.extend(*sent->composition, refs_of(count - 1), sent->is_certain)) {
        return std::move(*extended);
      }
    }
    Composition fresh = composer.compose({.replies_saw_only_messages = saw_only_messages(count),
                                          .may_be_extended = may_be_extended});
    const bool is_in_loop = count > 0 && awaits_model(refs_of(count - 1));
    fresh.has_lost_reasoning = is_in_loop && has_bound_reasoning(count) &&
                               std::ranges::none_of(fresh.history.items, [](const Item& it) {
                                 return it.piece->is_bound_to_prefix();
                               });
    return fresh;
  }

  std::vector<std::string> notes_at(const Reading& reading, Serial journal) const {
    return notes_on(reading, policy_, report_on(reading, policy_).warnings, journal,
                    renderer_.hooks, part_renderer_)
        .lines;
  }

  // Whether the message before the step is one that may have come while the model was at work.
  bool follows_addition(size_t step) const {
    const Message& before = now_.state().messages().at_index(first_of(step).message - 1).value;
    const auto parts = part_renderer_.parts(before.value);
    return before.role == Role::kSystem ||
           (parts && std::ranges::any_of(parts->list, &Part::is_retrieved));
  }

  // With no receipt, we know the prompt only if every render between the last message and the reply
  // would have given the same.
  bool had_one_prompt(const Basis& basis, const Reading& reading,
                      const Composition& composition) const {
    const auto has_forgotten = [](const Ancestor& it) { return it.epoch != 0; };
    const auto repins = [](const Change& change) {
      const auto* edit = std::get_if<DocumentChange>(&change);
      return edit != nullptr && edit->document == Document::kPins;
    };
    if (!composition.recalled.empty() || basis.reply->first_parent() != writer_before(basis.step) ||
        follows_addition(basis.step) || context_.epoch_rose_after(basis.commit->serial) ||
        std::ranges::any_of(reading.ancestors(), has_forgotten) ||
        std::ranges::any_of(basis.reply->changes, repins)) {
      return false;
    }
    const Reading last(now_.engine(), context_, context_.version(basis.commit->serial),
                       basis.reply->time, reading.lineage());
    const std::vector<std::string> notes = notes_at(last, Serial{raw(basis.reply->serial) - 1});
    return Composer(renderer_, last, policy_, part_renderer_, notes, options_)
        .has_no_news_for(composition);
  }

  Sent work_out(const Basis& basis, const Sent* previous) const {
    try {
      Doubts doubts;
      const Reading reading =
          basis.receipt
              ? reading_of(now_.engine(), context_, now_.moment().time, *basis.receipt, doubts)
              : Reading(now_.engine(), context_, {basis.commit, basis.commit->time});
      if (reading.policy_text() != now_.policy_text() || !inherits_alike(reading)) return {};
      const Serial journal =
          basis.receipt ? std::min(basis.receipt->journal, basis.reply->serial) : Serial::kNone;
      const std::vector<std::string> notes = notes_at(reading, journal);
      Options options = options_;
      options.recalled = basis.receipt ? std::optional(basis.receipt->recalled)
                                       : recalled_earlier_in_turn(reading);
      // With recall switched off, the earlier prompt is not made again as it was.
      if (!options.recalls) options.recalled.emplace();
      Composer composer(renderer_, reading, policy_, part_renderer_, notes, std::move(options));
      Sent sent{after(basis.step, previous, composer, /*may_be_extended=*/true)};
      sent.is_certain =
          basis.receipt ? doubts.empty() && sent.composition->recalled == basis.receipt->recalled
                        : !has_bound_reasoning(basis.step + 1) ||
                              had_one_prompt(basis, reading, *sent.composition);
      return sent;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalid) throw;
      return {};  // No prompt could be made there.
    }
  }

  // An earlier prompt must not bring back what a context that is no longer inherited from gave.
  bool inherits_alike(const Reading& reading) const {
    return std::ranges::equal(reading.ancestors(), now_.ancestors(), {}, &Ancestor::id,
                              &Ancestor::id);
  }

  const Renderer& renderer_;
  const Reading& now_;
  const policy::Policy& policy_;
  const PartRenderer& part_renderer_;
  const Options& options_;
  Context& context_;
  Thread thread_;
  const Turn& turn_;
  const std::vector<size_t> starts_;  // Of each step, among the turn's refs.
  std::string recipe_;
};

}  // namespace

Composition compose_in_loop(const Renderer& renderer, const Reading& now,
                            const policy::Policy& policy, const PartRenderer& part_renderer,
                            const Options& options, Composer& composer) {
  return ToolLoop(renderer, now, policy, part_renderer, options).compose(composer);
}

std::optional<Recollection> recalled_earlier_in_turn(const Reading& now) {
  const State::Messages& messages = now.state().messages();
  Context& context = now.context();
  bool has_result = false;
  for (size_t age = 0; age < std::min(messages.size(), kStepsMax); ++age) {
    const Message& message = messages.at_index(messages.size() - 1 - age).value;
    if (message.role == Role::kUser) break;
    const auto parts = cached_parts(context.values(), message.value);
    if (!parts) continue;
    has_result = has_result || parts->has(Part::Kind::kResult);
    if (!has_result || !parts->has(Part::Kind::kCall)) continue;
    const CommitPtr reply = context.find_commit(writer_of(message.value));
    std::optional<Receipt> receipt = reply ? receipt_in(context, *reply) : std::nullopt;
    if (!receipt || receipt->recalled.empty()) break;
    // An edit since then may have moved the messages that it lists by their indexes.
    const CommitPtr read = find_commit(context, receipt->own.pin.commit);
    if (!read || !only_adds(context, *read, now.version().commit,
                            messages.at_index(messages.size() - 1 - age).key.position))
      break;
    return std::move(receipt->recalled);
  }
  return std::nullopt;
}

}  // namespace ctxvc::render
