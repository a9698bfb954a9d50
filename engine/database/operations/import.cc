#include "engine/context/writing/ruled_draft.h"
#include "engine/database/database.h"
#include "engine/repository/history/import_log.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

constexpr size_t kMessagesPerCallMax = 10'000;

std::string name_of(uint64_t position) { return fmt::format("message {}", position + 1); }

class Importer {
 public:
  Importer(Engine& engine, Context& context, std::string_view author, Time now)
      : engine_(engine), context_(context), log_(context), author_(author), now_(now) {}

  // `message` must come from `checked_message`.
  void take(uint64_t position, std::string message) {
    if (position < log_.size()) return compare(position, message);
    RuledDraft draft(engine_, context_, kMainBranch, now_, {.author = author_});
    // A context that was built by commits and then exported already has these messages. Appending
    // would duplicate or reorder them, so match them instead, and append only what follows them.
    if (const State::Messages& held = draft.draft().before().messages();
        position < held.size() && !log_.has_added()) {
      const auto& [key, same_place] = held.at_index(position);
      const Value& value = *context_.values().get(same_place.value);
      if (value.status != Value::Status::kPresent ||
          json::equivalent(json::View(value.bytes), json::View(message))) {
        ++result_.present;
        return log_.put(position, {key.id, same_place.value}, /*was_added=*/false);
      }
      refuse_as_another(position);
    }
    draft.append_checked(std::move(message), name_of(position));
    ++result_.added;
    finish(draft, position, /*is_new=*/true);
  }

  const Imported& result() const { return result_; }

 private:
  void compare(uint64_t position, std::string_view message) {
    const auto [id, value] = log_.at(position);
    const json::View was(context_.values().text(value));
    const json::View is(message);
    if (value == ValueId::kNone ||
        context_.values().get(value)->status != Value::Status::kPresent ||
        json::equivalent(was, is) || is_current_form(id, is)) {
      ++result_.present;
      return;
    }
    if (!was["id"].is_string() || !json::equivalent(was["id"], is["id"])) {
      refuse_as_another(position);
    }
    RuledDraft draft(engine_, context_, kMainBranch, now_, {.author = author_});
    const auto found = draft.draft().before().find_messages({id});
    if (found.empty() || is["content"].raw().size() <= was["content"].raw().size()) {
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
    return !found.empty() &&
           json::equivalent(json::View(context_.values().text(found[0].value.value)), message);
  }

  void finish(RuledDraft& draft, uint64_t position, bool is_new) {
    const auto change = std::get<MessageChange>(draft.draft().changes().front());
    draft.draft().set_happened_at(kNever);
    draft.finish(RuledDraft::Checks::kOneStep);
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
  Imported result_;
};

}  // namespace

Imported Database::import_messages(const ImportRequest& request) {
  return engine_.run([&] {
    require_label(request.author, "the author");
    if (request.messages.size() > kMessagesPerCallMax) {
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
    for (size_t i = 0; i < messages.size(); ++i) {
      importer.take(request.position + i, std::move(messages[i]));
    }
    if (transaction->has_unsaved_changes()) transaction.save();
    return importer.result();
  });
}

}  // namespace ctxvc
