#include "engine/context/calls/recording.h"

#include <algorithm>
#include <set>

#include "engine/context/calls/cut_values.h"
#include "engine/context/calls/finding.h"
#include "engine/context/writing/message_list.h"
#include "engine/repository/history/abandoned.h"
#include "engine/repository/history/merge_base.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/input.h"
#include "engine/text/redaction/earlier_cuts.h"
#include "messages/speaker.h"

namespace ctxvc::calls {
namespace {

using messages::CallRequest;

// One attempt at the first of a call's commits.
class RequestEditor {
 public:
  // `sent` has the request's instructions, if it has any, and then its messages.
  RequestEditor(const CallRequest& request, std::span<const Given> sent, bool is_managed)
      : request_(request),
        given_(sent.begin(), sent.end()),
        is_managed_(is_managed),
        stored_{.record = {.api = request.api,
                           .has_instructions = !request.instructions.empty(),
                           .input = request.input,
                           .options = request.options}} {}

  EditResult edit(RuledDraft& ruled) {
    Draft& draft = ruled.draft();
    if (request_.continues_at_provider()) imply_history(draft);
    edit_messages(ruled);
    stored_.tools = edit_document(ruled, Document::kTools, request_.tools, "[]");
    stored_.settings = edit_document(ruled, Document::kSettings, request_.settings, "{}");
    record_.epoch = ruled.context().epoch();
    record_.is_incomplete = record_.is_incomplete || !ruled.pii_filter().cut().empty();
    if (draft.parent() && draft.changes().empty()) return Unchanged{};
    if (!abandoned_) return Edited{};
    abandoned_name_ = next_abandoned_name(ruled.context());
    return Edited{"Rewind; what followed is on " + abandoned_name_};
  }

  void before_save(Context& context) {
    if (abandoned_) keep_as_abandoned(context, *abandoned_, abandoned_name_);
    if (resumed_) context.erase_ref(*resumed_);
  }

  StoredRequest result() && { return std::move(stored_); }

 private:
  // Puts the messages that the provider holds before those of the request.
  void imply_history(Draft& draft) {
    Context& context = draft.context();
    const std::string id = json::View(request_.options)["previous_response_id"].text();
    const CommitPtr previous = id.empty() || !draft.parent() ? nullptr : find_response(context, id);
    if (id.empty() && is_managed_)
      refuse(
          "a call with a `conversation` can't be managed, since the provider adds that history; "
          "send the messages themselves");
    if (!previous && is_managed_) {
      refuse(
          "context {} lacks the `previous_response_id`, so the call can't be managed; send the "
          "messages themselves",
          in_quotes(context.name()));
    }
    record_.is_guess = !previous;
    // Without that reply, the best guess is the last one here.
    const CommitPtr last =
        previous || !draft.parent()
            ? previous
            : context.commits().search_back(draft.parent()->commit, [&](const Commit& it) {
                return call_in(context, it) && !call_in(context, it)["error"];
              });
    if (!last) return;
    const VersionPtr version = context.version(last->serial);
    std::vector<Given> implied;
    for (const auto& [key, message] : version->state.messages())
      implied.emplace_back(message.value);
    // A response doesn't pass its instructions on.
    if (call_in(context, *last)["instructions"].is_true() && !implied.empty())
      implied.erase(implied.begin());
    record_.implied_count = implied.size();
    given_.insert(given_.begin() + (record_.has_instructions ? 1 : 0), implied.begin(),
                  implied.end());
  }

  // The branch's own messages, unless an abandoned branch has more of the request's.
  Alignment best_alignment(Draft& draft) {
    if (!draft.parent()) return {.matches = std::vector<Match>(given_.size())};
    Context& context = draft.context();
    Alignment best = align(context, draft.branch().head, given_);
    const bool only_adds = best.count_matched() == best.stored.size();
    if (best.count_matched() == given_.size() ||
        (only_adds && best.count_matched() + 1 == given_.size()))
      return best;
    for (const Ref& ref : recently_abandoned(context, draft.moment().time)) {
      Alignment other = align(context, ref.head, given_);
      if (other.count_matched() <= best.count_matched()) continue;
      best = std::move(other);
      const bool is_whole = std::ranges::any_of(best.matches, [&](const Match& it) {
        return it.kind != Match::Kind::kNew && it.index + 1 == best.stored.size();
      });
      // Its name is no longer needed, if its commits are in the history of `main` too.
      const bool is_needless = is_whole && draft.branch().name == kMainBranch &&
                               is_ancestor(context, ref.head, draft.branch().head);
      resumed_ = is_needless ? std::optional(ref) : std::nullopt;
    }
    return best;
  }

  void edit_messages(RuledDraft& ruled) {
    Draft& draft = ruled.draft();
    const Alignment alignment = best_alignment(draft);
    std::vector<WantedMessage> wanted;
    std::set<ValueId> matched;
    for (const auto& [kind, index] : alignment.matches) {
      if (kind == Match::Kind::kCut) matched.insert(alignment.stored[index].value);
    }
    std::vector<size_t> respelled;
    size_t next = 0;
    for (size_t i = 0; i < given_.size(); ++i) {
      const auto [kind, index] = alignment.matches[i];
      if (kind == Match::Kind::kNew) {
        wanted.push_back(unmatched(ruled.context(), i, matched));
        continue;
      }
      if (is_managed_) add_dropped_reasoning(ruled.context(), alignment, next, index, wanted);
      next = index + 1;
      if (kind == Match::Kind::kRespelled && !is_managed_) respelled.push_back(i);
      if (kind == Match::Kind::kReference && !is_managed_) record_.references.push_back(i);
      if (kind == Match::Kind::kCut) note_cut(ruled.context(), i, alignment.stored[index].value);
      wanted.push_back({alignment.stored[index].value});
    }
    if (const State::Messages& before = draft.before().messages();
        !before.empty() &&
        std::ranges::count(wanted, before.at_index(before.size() - 1).value.value,
                           &WantedMessage::value) == 0)
      abandoned_ = draft.branch();
    turn_messages_into(ruled, wanted);
    for (const size_t i : respelled) {
      const MessageKey key = draft.state().messages().at_index(i).key;
      ruled.replace(key, given_[i].json().raw(), fmt::format("messages[{}]", i));
    }
  }

  // A message that its line of history lacks may still have been cut on another.
  WantedMessage unmatched(Context& context, size_t i, const std::set<ValueId>& matched) {
    if (given_[i].implied() != ValueId::kNone) return {given_[i].implied()};
    const json::View given = given_[i].json();
    const size_t place = i - std::min(i, raw(record_.has_instructions) + record_.implied_count);
    const auto cuts = CutValues::of(context);
    if (const ValueId same = cuts->find_message(context, given, matched); same != ValueId::kNone) {
      note_cut(context, i, same);
      return {.value = same, .place = place};
    }
    std::string bytes(given.raw());
    if (messages::role_of(given) == Role::kSystem)
      bytes = cuts->cut_alike(context, std::move(bytes));
    record_.is_incomplete = record_.is_incomplete || bytes != given.raw();
    return {.bytes = std::move(bytes), .place = place};
  }

  void note_cut(Context& context, size_t i, ValueId stored) {
    record_.is_incomplete = true;
    if (!context.values().readable(stored)) {
      stored_.warnings.insert("messages that have been forgotten are left out");
    } else if (i + 1 == given_.size()) {
      stored_.warnings.insert(
          "the newest message is taken for one that has been forgotten in part, and is sent so");
    }
  }

  // The Responses API refuses an item without the reasoning that led to it, which a caller may have
  // dropped along with the item's id.
  static void add_dropped_reasoning(Context& context, const Alignment& alignment, size_t first,
                                    size_t end, std::vector<WantedMessage>& wanted) {
    size_t start = end;
    while (start > first &&
           fingerprint_of(context, alignment.stored[start - 1].value)->is_reasoning)
      --start;
    for (; start < end; ++start) wanted.push_back({alignment.stored[start].value});
  }

  // Returns `given` with the cuts that erasures have made in its earlier forms.
  std::string edit_document(RuledDraft& ruled, Document document, const std::string& given,
                            std::string_view none) {
    Context& context = ruled.context();
    const std::string_view stored = context.values().text(ruled.draft().state().document(document));
    if (stored == given) return given;
    if (given.empty()) {
      ruled.set_request_document(document, none);
      return given;
    }
    std::string cut = privacy::with_earlier_cuts(
        json::View(stored), json::View(CutValues::of(context)->cut_alike(context, given)));
    const std::string kept = messages::without_credentials(json::View(cut));
    record_.is_incomplete = record_.is_incomplete || kept != (is_managed_ ? cut : given);
    ruled.set_request_document(document, kept);
    return cut;
  }

  const CallRequest& request_;
  std::vector<Given> given_;
  const bool is_managed_;
  StoredRequest stored_;
  Record& record_ = stored_.record;
  std::optional<Ref> abandoned_;
  std::string abandoned_name_;
  std::optional<Ref> resumed_;  // An abandoned branch that the caller has gone back to.
};

bool have_same_messages(const State& one, const State& other) {
  return std::ranges::none_of(changes_between(one, other), [](const Change& it) {
    return std::holds_alternative<MessageChange>(it);
  });
}

}  // namespace

Outcome<StoredRequest> store_request(Engine& engine, const RequestWrite& write,
                                     const CallRequest& request) {
  const std::string instructions =
      request.instructions.empty() ? "" : messages::instructions_message(request.instructions);
  std::vector<Given> given;
  if (!instructions.empty()) given.emplace_back(instructions);
  for (const std::string& each : request.messages) given.emplace_back(each);

  std::string context =
      write.context.empty()
          ? choose_context(engine.repository, write.scope, write.options.subjects, request, given)
          : std::string(write.context);
  std::optional<RequestEditor> editor;
  Outcome<Committed> outcome =
      perform(engine, {.context = context,
                       .options = write.options,
                       .may_create = true,
                       .edit = [&](RuledDraft& it) { return editor->edit(it); },
                       .before_save = [&](Context& it, const Version&) { editor->before_save(it); },
                       .prepare = [&] { editor.emplace(request, given, write.is_managed); }});
  if (auto* conflict = std::get_if<Conflict>(&outcome)) return std::move(*conflict);
  StoredRequest stored = std::move(*editor).result();
  stored.context = std::move(context);
  stored.record.request = std::get<Committed>(outcome).commit;
  return stored;
}

Outcome<Committed> store_reply(Engine& engine, const ReplyWrite& write) {
  const json::View call = json::View(write.options.metadata)["call"];
  const std::optional<Record> record = Record::parse(call);
  if (!record) refuse("`call` is not a record; pass on the one that `call/begin` returned");
  const auto choose_branch = [&](Transaction& transaction) {
    Context& context = *transaction;
    const CommitPtr request = find_commit(context, record->request);
    if (!request)
      fail(ErrorCode::kNotFound, "context {} no longer has the call's request",
           in_quotes(context.name()));
    const auto came_since = [&](const Erasure& it) {
      return it.serial > request->serial && it.status != Erasure::Status::kRestored;
    };
    if (json::View(write.options.metadata)["receipt"] && record->epoch != context.epoch() &&
        std::ranges::any_of(context.erasures(), came_since)) {
      fail(ErrorCode::kUnavailable,
           "the reply may quote what was forgotten while the model was at work; make the call "
           "again");
    }
    Ref branch = context.branch(write.options.branch.empty() ? kMainBranch : write.options.branch,
                                transaction.now());
    if (have_same_messages(context.version(request->serial)->state,
                           context.version(branch.head)->state))
      return branch.name;
    branch.head = request->serial;
    std::string name = next_abandoned_name(context);
    keep_as_abandoned(context, std::move(branch), name);
    return name;
  };
  const auto edit = [&](RuledDraft& ruled) -> EditResult {
    for (const std::string_view message : write.messages) ruled.append(message, "the reply");
    return Edited{call["error"] ? "A call to the model failed" : ""};
  };
  const auto index = [&](Context& context, const Version& version) {
    if (!write.messages.empty()) index_reply(context, version.state, call);
  };
  return perform(engine, {.context = write.context,
                          .options = write.options,
                          .choose_branch = choose_branch,
                          .edit = edit,
                          .before_save = index});
}

}  // namespace ctxvc::calls
