#include "base/json.h"
#include "engine/context/writing/ruled_draft.h"
#include "engine/database/database.h"
#include "engine/repository/history/abandoned.h"
#include "engine/repository/history/import_log.h"
#include "engine/repository/objects/input.h"
#include "engine/text/redaction/earlier_cuts.h"

namespace ctxvc {
namespace {

constexpr size_t kMessagesPerCallMax = 10'000;

std::string name_of(uint64_t position) { return fmt::format("message {}", position + 1); }

class Importer {
 public:
  Importer(Engine& engine, Context& context, std::string_view author, Time now)
      : engine_(engine), context_(context), log_(context), author_(author), now_(now) {}

  // `message` must come from `checked_message`.
  void take(uint64_t position, std::string message, std::optional<Time> time) {
    const std::vector<const transcript::Event*> requests = std::exchange(requests_, {});
    time_ = time ? time : time_;
    if (position < log_.size()) return compare(position, message);
    RuledDraft draft(engine_, context_, kMainBranch, now_, {.author = author_});
    // A context that was built by commits and then exported already has these messages. Appending
    // would duplicate or reorder them, so match them instead, and append only what follows them.
    if (const State::Messages& held = draft.draft().before().messages();
        position < held.size() && !log_.has_added()) {
      const auto& [key, same_place] = held.at_index(position);
      const Value& value = *context_.values().get(same_place.value);
      if (value.status != Value::Status::kPresent ||
          is_same(same_place.value, json::View(message))) {
        ++result_.present;
        return log_.put(position, {key.id, same_place.value}, /*was_added=*/false);
      }
      refuse_as_another(position);
    }
    draft.append_checked(std::move(message), name_of(position));
    for (const transcript::Event* each : requests) {
      if (!each->tools.empty()) draft.set_request_document(Document::kTools, each->tools);
      if (!each->settings.empty()) draft.set_request_document(Document::kSettings, each->settings);
    }
    ++result_.added;
    finish(draft, position, /*is_new=*/true);
  }

  // Skips an event that precedes a message which is already imported, even if the earlier import
  // ignored such events.
  void take(const transcript::Event& event) {
    if (event.sets_request()) return requests_.push_back(&event);
    if (event.position < log_.size() || !log_.take_event(event.number)) return;
    time_ = event.time ? event.time : time_;
    RuledDraft draft(engine_, context_, kMainBranch, now_, {.author = author_});
    if (!log_.has_added() && event.position < draft.draft().before().messages().size()) return;
    if (event.rewind_to) return rewind(draft, std::min(*event.rewind_to, log_.size()));
    draft.append(event.message, "an unnumbered message");
    ++result_.added;
    commit(draft);
  }

  void set_labels(std::vector<LabelId> labels) { labels_ = std::move(labels); }
  // For the messages before the first that has a time.
  void start_at(Time time) { time_ = time; }

  const Imported& result() const { return result_; }

 private:
  void compare(uint64_t position, std::string message) {
    const auto [id, value] = log_.at(position);
    const ValuePtr stored = as_it_came(context_, context_.values().readable(value));
    const json::View was(bytes_of(stored));
    // A reply that has grown since it was cut keeps its cuts.
    const size_t cuts = privacy::count_cuts(was.raw());
    if (cuts > 0) message = privacy::with_earlier_cuts(was, json::View(message));
    const json::View is(message);
    const bool can_compare =
        stored && (cuts == 0 ? stored->status == Value::Status::kPresent
                             : was["id"].is_string() && was["id"].raw() == is["id"].raw() &&
                                   privacy::count_cuts(message) >= cuts);
    if (!can_compare || is_same(value, is) || is_current_form(id, is)) {
      ++result_.present;
      return;
    }
    if (!was["id"].is_string() || !json::equivalent(was["id"], is["id"])) {
      refuse_as_another(position);
    }
    RuledDraft draft(engine_, context_, kMainBranch, now_, {.author = author_});
    const auto found = draft.draft().before().find_messages({id});
    const auto size_of = [](json::View it) {
      return json::minify(it["content"].raw()).size() + json::minify(it["toolCalls"].raw()).size();
    };
    if (found.empty() || size_of(is) <= size_of(was)) {
      ++result_.present;
      return;
    }
    draft.replace(found[0].key, message, name_of(position));
    ++result_.replaced;
    finish(draft, position, /*is_new=*/false);
  }

  [[noreturn]] void refuse_as_another(uint64_t position) const {
    refuse(
        "message {} differs from the one that context {} has in its place, so this is another "
        "conversation; give it a name of its own as a `context` or under a `prefix`",
        position + 1, in_quotes(context_.name()));
  }

  // Whether `message` equals the head's version. An export has a message as later commits left it.
  bool is_current_form(MessageId id, json::View message) {
    const VersionPtr head = context_.version(context_.branch(kMainBranch, now_).head);
    const auto found = head->state.find_messages({id});
    return !found.empty() && is_same(found[0].value.value, message);
  }

  // A message one of whose attachments has been forgotten can't be compared any more.
  bool is_same(ValueId id, json::View message) {
    const ValuePtr stored = context_.values().readable(id);
    const ValuePtr whole = as_it_came(context_, stored);
    return json::equivalent(json::View(bytes_of(whole)), message) ||
           (whole != stored && whole->bytes.find(kForgotten) != std::string::npos);
  }

  // The messages that `main` had once it had the transcript's first `size` positions, with any
  // unnumbered ones that followed, such as a summary. Empty if that can't be told any more.
  std::optional<State> messages_after(const State& head, uint64_t size) {
    State state = head;
    size_t kept = 0;
    if (size > 0) {
      const auto [id, value] = log_.at(size - 1);
      // It may be on a line that was itself abandoned.
      if (head.find_messages({id}).empty() && context_.commits().find(writer_of(value))) {
        state = context_.version(writer_of(value))->state;
      }
      const auto found = state.find_messages({id});
      if (found.empty()) return std::nullopt;
      for (kept = state.messages().size(); state.messages().at_index(kept - 1).key != found[0].key;)
        --kept;
    }
    const auto at = [&](size_t index) { return state.messages().at_index(index); };
    // An unnumbered message stays if it was written before the first abandoned one.
    const ValueId abandoned = size < log_.size() ? log_.at(size).value : ValueId::kNone;
    while (kept < state.messages().size() && at(kept).value.value < abandoned) ++kept;
    while (state.messages().size() > kept)
      state.apply(MessageChange{at(state.messages().size() - 1).key, {}});
    return state;
  }

  void rewind(RuledDraft& ruled, uint64_t size) {
    Draft& draft = ruled.draft();
    const std::optional<State> wanted = messages_after(draft.before(), size);
    for (Change& change :
         wanted ? changes_between(draft.before(), *wanted) : std::vector<Change>()) {
      if (std::holds_alternative<MessageChange>(change)) draft.apply(std::move(change));
    }
    if (draft.changes().empty()) return;
    const Ref abandoned = draft.branch();
    const std::string& name = result_.branches.emplace_back(next_abandoned_name(context_));
    commit(ruled, "Rewind; what followed is on " + name);
    keep_as_abandoned(context_, abandoned, name);
  }

  // Times never go back along a line, nor past the present.
  void commit(RuledDraft& ruled, std::string message = {}) {
    const VersionPtr& parent = ruled.draft().parent();
    const Time before = parent ? parent->commit->happened_at.value_or(kNever) : kNever;
    const Time time =
        before == kNever ? time_.value_or(kNever) : std::max(before, time_.value_or(before));
    ruled.draft().set_happened_at(time == kNever ? time : std::min(time, now_));
    ruled.draft().set_labels(labels_);
    ruled.finish(RuledDraft::Checks::kOneStep, std::move(message));
  }

  void finish(RuledDraft& draft, uint64_t position, bool is_new) {
    const auto change = std::get<MessageChange>(*std::ranges::find_if(
        draft.draft().changes(),
        [](const Change& it) { return std::holds_alternative<MessageChange>(it); }));
    commit(draft);
    // A message that the PII filter has cut can't be compared with its source again, so log no
    // value.
    const ValueId value = draft.pii_filter().cut().empty() ? change.message->value : ValueId::kNone;
    log_.put(position, {change.key.id, value}, is_new);
  }

  Engine& engine_;
  Context& context_;
  ImportLog log_;
  std::string_view author_;
  Time now_;
  std::optional<Time> time_;                        // The latest that the transcript has given.
  std::vector<const transcript::Event*> requests_;  // The tools and settings for the next message.
  std::vector<LabelId> labels_;
  Imported result_;
};

}  // namespace

Imported Database::import_messages(const ImportRequest& request) {
  return engine_.run([&] {
    require_optional_name(request.author, "the author");
    if (!request.times.empty() && request.times.size() != request.messages.size()) {
      refuse("`times` must have one for each message");
    }
    if (request.messages.size() + request.events.size() > kMessagesPerCallMax) {
      refuse("a call imports at most {} messages; send them in several", kMessagesPerCallMax);
    }
    std::vector<std::string> messages(request.messages.size());
    for (size_t i = 0; i < messages.size(); ++i) {
      messages[i] = checked_message(request.messages[i], name_of(request.position + i));
    }

    Transaction transaction = repository_->lock(request.context);
    if (!transaction) transaction.create();
    if (const uint64_t imported = ImportLog(*transaction).size(); request.position > imported) {
      refuse("context {} has imported {} messages, so it can't go on at message {}; start again",
             in_quotes(request.context), imported, request.position + 1);
    }
    Importer importer(engine_, *transaction, request.author, transaction.now());
    importer.set_labels(add_labels(*transaction, request.subjects));
    const auto first_time = std::ranges::find_if(request.times, &std::optional<Time>::has_value);
    if (request.position == 0 && first_time != request.times.end()) importer.start_at(**first_time);
    const auto has_news = [&] {
      return transaction->has_unsaved_changes() && !transaction->ref_table().empty();
    };
    auto event = request.events.begin();
    for (size_t i = 0; i <= messages.size(); ++i) {
      for (; event != request.events.end() && event->position == request.position + i; ++event) {
        // A rewind reads earlier commits from the store. An import that is run again adds nothing
        // twice, so it is harmless to save a part.
        if (event->rewind_to && has_news()) transaction.save_in_passing();
        importer.take(*event);
      }
      if (i == messages.size()) break;
      importer.take(request.position + i, std::move(messages[i]),
                    request.times.empty() ? std::nullopt : request.times[i]);
    }
    if (event != request.events.end())
      refuse("an event's position is out of order, or is not among the messages'");
    if (has_news()) transaction.save();
    indexer_.hasten(transaction->id());
    return importer.result();
  });
}

}  // namespace ctxvc
