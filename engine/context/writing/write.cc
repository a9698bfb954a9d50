#include "engine/context/writing/write.h"

#include <algorithm>
#include <set>

#include "engine/repository/children/inherited.h"
#include "engine/repository/history/page.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/input.h"
#include "engine/repository/request_ids.h"

namespace ctxvc {
namespace {

using WriteEnd = ContextHooks::WriteEnd;

constexpr std::string_view kExpectNew = "none";

Conflict moved(const Draft& draft, std::string_view expected) {
  const Commit& head = *draft.parent()->commit;
  if (expected == kExpectNew) {
    return {fmt::format("context {} already exists; read it, or choose another name",
                        in_quotes(draft.context().name())),
            head.id};
  }
  return {fmt::format("branch {} is at {}, not at {}; read it again and repeat the write",
                      in_quotes(draft.branch().name), head.id.hex(), in_quotes(expected)),
          head.id};
}

// The keys that the daemon itself has changed since the expected commit, or nothing if a caller
// has moved the branch.
std::optional<std::set<std::string>> changes_since(const Draft& draft, std::string_view expected) {
  std::set<std::string> keys;
  if (expected.empty() || !draft.parent()) return keys;
  if (expected == kExpectNew) return std::nullopt;
  Context& context = draft.context();
  // An id that this context never had, such as one from a dropped context of the same name, is
  // treated as stale.
  const auto id = parse_commit_id(expected);
  const CommitPtr wanted =
      id ? find_commit(context, *id) : resolve(context, expected, draft.moment().time).commit;
  if (!wanted) return std::nullopt;
  for (CommitPtr commit = draft.parent()->commit; commit->serial != wanted->serial;
       commit = context.commit(commit->first_parent())) {
    if (commit->origin == Origin::kCaller || commit->seal) return std::nullopt;
    if (commit->origin == Origin::kHousekeeping) continue;
    for (const Change& change : commit->changes) {
      if (const auto* fact = std::get_if<FactChange>(&change)) keys.insert(fact->key);
    }
  }
  return keys;
}

bool writes_any(const Draft& draft, const std::set<std::string>& keys) {
  return !keys.empty() && std::ranges::any_of(draft.changes(), [&](const Change& change) {
    const auto* fact = std::get_if<FactChange>(&change);
    return fact != nullptr && keys.contains(fact->key);
  });
}

std::vector<DecisionView> losses_in(Context& context, const JournalEntry& entry) {
  std::vector<DecisionView> lost;
  PageBudget budget;
  for (const Decision& decision : entry.decisions) {
    if (budget.full()) break;
    if (decision.verdict == Decision::Verdict::kReplaced ||
        decision.ground == Decision::Ground::kResolved)
      continue;
    budget.spend(lost.emplace_back(view_of(context, entry, decision)).size_bytes());
  }
  return lost;
}

Conflict all_lost(std::vector<DecisionView> lost, const CommitId& head) {
  Conflict conflict{lost.at(0).explanation, head};
  if (lost.size() > 1) conflict.message += "; the write's other changes lost too";
  conflict.lost = std::move(lost);
  return conflict;
}

// The answer to the write that made this commit. It is the same on a retry.
Outcome<Committed> result_of(Context& context, const Commit& commit, const Version* parent,
                             const JournalEntry& entry) {
  Committed result{.commit = commit.id, .turn = commit.turn, .lost = losses_in(context, entry)};
  bool took_effect =
      parent == nullptr || commit.parents.size() > 1 || commit.turn > parent->commit->turn;
  for (const Change& change : commit.changes) {
    took_effect = took_effect || is_substantive(change);
    const auto* message = std::get_if<MessageChange>(&change);
    if (message != nullptr && message->message &&
        (parent == nullptr || message->key.position >= parent->state.next_position())) {
      result.message_ids.push_back(message->key.id);
    }
  }
  if (!took_effect && !result.lost.empty()) return all_lost(std::move(result.lost), commit.id);
  return result;
}

Outcome<Committed> replay(const Transaction& transaction, const RequestRecord& record) {
  Outcome<Committed> outcome = Committed{record.commit, record.turn};
  const CommitPtr commit = transaction->commits().find(record.serial);
  if (commit && !commit->seal) {
    JournalEntry journal;
    read_journal(*transaction, record.serial, record.serial, [&](const JournalEntry& entry) {
      journal = entry;
      return false;
    });
    const VersionPtr parent =
        commit->parents.empty() ? nullptr : transaction->version(commit->first_parent());
    outcome = result_of(*transaction, *commit, parent.get(), journal);
  }
  if (auto* committed = std::get_if<Committed>(&outcome)) {
    committed->replayed = true;
    committed->unchanged = record.serial == Serial::kNone;
  }
  return outcome;
}

template <typename OnRefusal>
Outcome<Committed> carry_out(Engine& engine, Transaction& transaction, RuledDraft& ruled,
                             const Write& write, RequestIdentity identity, std::string metadata,
                             OnRefusal on_refusal) {
  const WriteOptions& options = write.options;
  const Draft& draft = ruled.draft();
  const auto changed_meanwhile = changes_since(draft, options.expect);
  if (!changed_meanwhile) return moved(draft, options.expect);
  ruled.draft().set_labels(add_labels(*transaction, options.subjects));
  EditResult edited = write.edit(ruled);
  if (auto* conflict = std::get_if<Conflict>(&edited)) {
    if (draft.parent()) conflict->head = draft.parent()->commit->id;
    return std::move(*conflict);
  }
  if (writes_any(draft, *changed_meanwhile)) return moved(draft, options.expect);
  if (std::holds_alternative<Unchanged>(edited)) {
    const Commit& head = *draft.parent()->commit;
    // Record the request id even so. Otherwise a later retry might make a change that this call did
    // not.
    remember_request(engine.repository, transaction, options.request_id, identity,
                     {Commit{.id = head.id, .turn = head.turn}, draft.branch().serial});
    if (transaction->has_unsaved_changes()) transaction.save();
    return Committed{.commit = head.id, .turn = head.turn, .unchanged = true};
  }

  if (draft.changes().empty() && !ruled.journal().decisions.empty() && !draft.is_merge() &&
      draft.moment().turn == draft.parent()->commit->turn) {
    ruled.finish_without_commit();
    Conflict lost = all_lost(losses_in(*transaction, ruled.journal()), draft.parent()->commit->id);
    transaction.save();
    return lost;
  }

  auto& [default_message, checks, own_metadata] = std::get<Edited>(edited);
  VersionPtr version;
  try {
    version = ruled.finish(
        checks, options.message.empty() ? std::move(default_message) : std::string(options.message),
        std::move(own_metadata ? *own_metadata : metadata));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInvalid) on_refusal();
    throw;
  }
  const bool is_all_in_commit = ruled.journal().decisions.empty() &&
                                !ruled.draft().values().has_withdrawn() && !ruled.has_extracted();
  remember_request(
      engine.repository, transaction, options.request_id, identity,
      {*version->commit, draft.branch().serial, ruled.pii_filter().cut(), is_all_in_commit});
  // Build the result before saving, so that no read can fail after the write has taken effect.
  auto result = result_of(*transaction, *version->commit, draft.parent().get(), ruled.journal());
  if (write.before_save) write.before_save(*transaction, *version);
  transaction.save();
  return result;
}

Outcome<Committed> perform_on(Engine& engine, Transaction& transaction, const Write& write,
                              const std::string& metadata) {
  const WriteOptions& options = write.options;
  const std::string_view branch = options.branch.empty() ? kMainBranch : options.branch;
  const RequestIdentity identity{write.identity, options.message, metadata};
  if (!transaction.is_confirmed()) {
    // The lookup is skipped: the batch's condition fails if the request id is known.
    require_optional_name(options.request_id, "the request id");
  } else if (const auto record = find_repeat(engine.repository, transaction, write.context,
                                             options.request_id, identity, branch)) {
    return replay(transaction, *record);
  }
  const bool expects_a_head = !options.expect.empty() && options.expect != kExpectNew;
  if (!transaction && write.may_create && branch == kMainBranch && !expects_a_head)
    transaction.create();
  transaction.require();
  if (options.sandboxed) require_not_followed(engine.repository, write.context, branch);

  const std::string chosen =
      write.choose_branch ? write.choose_branch(transaction) : std::string(branch);
  RuledDraft ruled(engine, *transaction, chosen, transaction.now(),
                   {.author = options.author, .forces = options.force});
  const Reading before = ruled.reading();
  const auto observe = [&](WriteEnd end) {
    if (!write.is_observed || !transaction.is_confirmed()) return;
    try {
      for (ContextHooks* hooks : engine.hooks)
        hooks->observe_write(before, end, ruled.journal().decisions);
    } catch (const ConcurrentChange&) {
      // The write's outcome stands. The hooks just don't count it.
    }
  };
  Outcome<Committed> outcome = carry_out(engine, transaction, ruled, write, identity, metadata,
                                         [&] { observe(WriteEnd::kRefused); });
  const auto* committed = std::get_if<Committed>(&outcome);
  if (committed == nullptr || !committed->unchanged)
    observe(committed != nullptr ? WriteEnd::kAccepted : WriteEnd::kConflict);
  return outcome;
}

}  // namespace

Outcome<Committed> perform(Engine& engine, const Write& write) {
  const WriteOptions& options = write.options;
  require_optional_name(options.author, "the author");
  require_text(options.message, "the commit's message");
  std::string metadata;
  if (!options.metadata.empty()) metadata = checked_json(options.metadata, "the metadata");

  Outcome<Committed> outcome;
  engine.repository.retrying([&] {
    if (write.prepare) write.prepare();
    Transaction transaction = engine.repository.lock_to_write(write.context);
    try {
      outcome = perform_on(engine, transaction, write, metadata);
    } catch (const Error& error) {
      const bool is_the_stores =
          error.code() == ErrorCode::kUnavailable || error.code() == ErrorCode::kOutcomeUnknown;
      if (is_the_stores || transaction.is_confirmed()) throw;
    }
    // An unconfirmed transaction skipped checking its cached context and its request id. So a
    // refusal or a conflict may be due to stale data, or the write may be a repeat. Retry with the
    // checks.
    if (!transaction.is_confirmed()) throw ConcurrentChange();
    if (write.then && std::holds_alternative<Committed>(outcome)) write.then(transaction);
  });
  return outcome;
}

}  // namespace ctxvc
