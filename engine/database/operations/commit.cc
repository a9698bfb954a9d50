#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/prompt/render/offered_prompt.h"
#include "engine/repository/history/revision.h"

namespace ctxvc {
namespace {

// Runs `work` and returns its error, if any. `ConcurrentChange` is rethrown, so that the work is
// retried.
template <typename Work>
std::optional<Error> failure_of(Work work) {
  try {
    work();
    return std::nullopt;
  } catch (const ConcurrentChange&) {
    throw;
  } catch (const Error& error) {
    return error;
  }
}

void check_shape(const CommitRequest& request) {
  const size_t changes = request.append.size() + request.replace.size() +
                         request.remove_messages.size() + request.set.size() +
                         request.remove.size();
  if (changes > limits::kChangesPerCommitMax) {
    refuse("the commit has {} changes, over the limit of {}; split it", changes,
           limits::kChangesPerCommitMax);
  }
  std::unordered_set<std::string_view> keys;
  for (const FactInput& input : request.set) {
    if (!keys.insert(input.key).second) {
      refuse("the commit sets {} twice; keep one of them", in_quotes(input.key));
    }
  }
  for (const std::string_view key : request.remove) {
    if (keys.contains(key)) refuse("the commit both sets and removes {}; keep one", in_quotes(key));
  }
}

// The parts of a request's identity that are not its text. Times are left out, because a caller
// that retries often reads its clock again.
std::string details_of(const CommitRequest& request) {
  Encoder out;
  out.number(request.next_turn).number(request.append.size()).text(request.source);
  for (const auto& [id, message] : request.replace) out.fixed(raw(id));
  for (const MessageId id : request.remove_messages) out.fixed(raw(id));
  const auto optional = [&](const auto& given) { out.number(given ? raw(*given) + 1 : 0); };
  // The binding names every member, so a new one fails to compile until it is added here or to the
  // texts in `write_commit`.
  for (const auto& [key, value, layer, kind, source, trust, confidence, span, observed_at, ttl,
                    valid_until, priority, pii, derived_from, when] : request.set) {
    optional(layer);
    optional(trust);
    optional(pii);
    out.integer(priority.value_or(0)).real(confidence.value_or(1));
    if (priority == 0) out.number(0);  // It differs from none, which keeps the key's priority.
    out.duration(ttl.value_or(Duration::zero()));
    for (const std::string_view name : derived_from) out.text(name);
  }
  return out.take();
}

void edit_messages(RuledDraft& ruled, const CommitRequest& request) {
  Draft& draft = ruled.draft();
  std::vector<MessageId> ids = request.remove_messages;
  for (const auto& [id, message] : request.replace) ids.push_back(id);
  std::unordered_map<MessageId, MessageKey> unused;
  for (const auto& entry : draft.state().find_messages(ids)) unused[entry.key.id] = entry.key;
  const auto take = [&](MessageId id) {
    const auto entry = unused.extract(id);
    if (!entry && std::ranges::count(ids, id) > 1) {
      refuse("the commit changes message {} twice; keep one of the changes", hex(id));
    }
    if (!entry) {
      fail(ErrorCode::kNotFound, "branch {} has no message {}; `show` lists their ids",
           in_quotes(draft.branch().name), hex(id));
    }
    return entry.mapped();
  };

  for (const MessageId id : request.remove_messages) draft.apply(MessageChange{take(id), {}});
  for (const auto& [id, message] : request.replace) {
    ruled.replace(take(id), message, "the replacement of " + hex(id));
  }
  const uint64_t turn = draft.moment().turn;
  for (size_t i = 0; i < request.append.size(); ++i) {
    ruled.append(request.append[i], fmt::format("append[{}]", i));
  }
  if (request.next_turn) draft.raise_turn_to(turn + 1);
}

void edit_facts(RuledDraft& draft, const CommitRequest& request) {
  for (const FactInput* input : in_order_of_derivation(request.set)) {
    FactInput sourced = *input;
    if (sourced.source.empty()) sourced.source = request.source;
    draft.offer(sourced);
  }
  for (const std::string_view key : request.remove) {
    if (draft.draft().state().fact(key) != nullptr) {
      draft.offer_removal(std::string(key), request.source);
    } else if (request.strict) {
      draft.reading().fail_as_not_live(std::string(key));
    }
  }
}

// Empty if the metadata is to stay as it is.
std::optional<std::string> with_offered_receipt(const Draft& draft,
                                                std::span<const std::string_view> appended,
                                                std::string_view metadata) {
  const json::View given(metadata);
  if (given && (!given.is_object() || given["receipt"])) return std::nullopt;
  const std::string receipt =
      render::offered_receipt(draft.context(), draft.branch().name, draft.before(), appended);
  return receipt.empty() ? std::nullopt : std::optional(with_provenance(metadata, {receipt}));
}

Outcome<Committed> write_commit(Engine& engine, const CommitRequest& request,
                                std::function<void(const Transaction&)> then) {
  check_shape(request);
  Write write{.context = request.context,
              .options = request.options,
              .may_create = true,
              .then = std::move(then)};
  std::string metadata;
  if (!request.provenance.empty()) {
    write.options.metadata = metadata =
        with_provenance(request.options.metadata, request.provenance);
  }
  std::string details;
  if (!request.options.request_id.empty()) {
    details = details_of(request);
    write.identity = request.append;
    write.identity.push_back(details);
    for (const auto& [id, message] : request.replace) write.identity.push_back(message);

    for (const FactInput& input : request.set) {
      write.identity.insert(write.identity.end(),
                            {input.key, input.value, input.kind, input.source, input.span});
      if (!input.when.empty()) write.identity.push_back(input.when);
    }
    write.identity.insert(write.identity.end(), request.remove.begin(), request.remove.end());
    for (const std::string_view json : {request.tools, request.settings}) {
      if (!json.empty()) write.identity.push_back(json);
    }
  }
  write.edit = [&](RuledDraft& draft) -> EditResult {
    if (!request.provenance.empty()) check_provenance(draft, request.provenance);
    edit_messages(draft, request);
    edit_facts(draft, request);
    if (!request.tools.empty()) draft.set_request_document(Document::kTools, request.tools);
    if (!request.settings.empty())
      draft.set_request_document(Document::kSettings, request.settings);
    draft.enter_steps();
    return Edited{.metadata =
                      with_offered_receipt(draft.draft(), request.append, write.options.metadata)};
  };
  return perform(engine, write);
}

}  // namespace

Outcome<Committed> Database::commit(const CommitRequest& request) {
  return engine_.run([&] { return write_commit(engine_, request, nullptr); });
}

Outcome<Turn> Database::turn(const TurnRequest& request) {
  // Check the read's arguments first. An error after the commit would look like a failed write.
  if (!request.since.empty() && !parse_commit_id(request.since)) {
    refuse("`since` is {}; give the whole id of a commit", in_quotes(request.since));
  }
  if (request.render) render::check(*request.render);

  const std::string_view context = request.commit.context;
  const std::string_view branch = request.commit.options.branch;
  const bool shows = request.read || !request.since.empty();
  Turn turn;
  std::optional<PausedRender> paused;
  const auto read = [&](const Transaction& transaction) {
    const Reading head(engine_, *transaction,
                       ctxvc::resolve(*transaction, branch, transaction.now()));
    if (request.render) {
      turn.prompt_failure = failure_of([&] {
        paused.reset();
        auto begun = begin_render(head, branch, *request.render);
        if (auto* prompt = std::get_if<Rendered>(&begun))
          return void(turn.prompt = std::move(*prompt));
        paused = std::get<PausedRender>(std::move(begun));
      });
    }
    // An error is ignored: a caller that gets no state calls `show`, and sees the error there.
    if (shows) {
      failure_of([&] {
        turn.state = snapshot_of(engine_, head, {context, branch, request.since, request.epoch},
                                 transaction.now());
      });
    }
  };

  return engine_.run([&]() -> Outcome<Turn> {
    bool has_read = !shows && !request.render;
    Outcome<Committed> outcome =
        write_commit(engine_, request.commit, [&](const Transaction& transaction) {
          try {
            if (!has_read) read(transaction);
            has_read = true;
          } catch (const Error&) {
            // The read lost a race, for example with an ancestor's erasure. It is retried below.
          }
        });
    if (auto* conflict = std::get_if<Conflict>(&outcome)) return std::move(*conflict);
    turn.committed = std::get<Committed>(std::move(outcome));
    const auto failure = failure_of([&] {
      if (!has_read) engine_.run([&] { read(repository_->open(context)); });
      if (paused) turn.prompt = resume_render(*paused, context, branch, *request.render);
    });
    if (failure && request.render) turn.prompt_failure = failure;
    return std::move(turn);
  });
}

}  // namespace ctxvc
