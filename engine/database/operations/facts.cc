#include "base/error.h"
#include "engine/context/writing/ruled_draft.h"
#include "engine/database/database.h"
#include "engine/repository/objects/input.h"
#include "engine/repository/transfer/backup/ledger_updates.h"

namespace ctxvc {
namespace {

using Verdict = Decision::Verdict;

constexpr std::string_view kResolverSource = "user:review";

template <typename Edit>
Outcome<Committed> write_fact(Engine& engine, const FactRequest& request,
                              std::vector<std::string_view> identity, Edit edit) {
  require_name(request.key, "the key");
  identity.push_back(request.key);
  return perform(
      engine, {.context = request.context,
               .options = request.options,
               .identity = std::move(identity),
               .edit = [&](RuledDraft& draft) { return edit(draft, std::string(request.key)); }});
}

// The context's own fact, of any standing, if its value can be read.
const Fact& own_fact(RuledDraft& draft, const std::string& key) {
  const Reading reading = draft.reading();
  const Fact* fact = reading.state().fact(key);
  if (fact == nullptr || !reading.readable(fact->value)) reading.fail_as_not_live(key);
  return *fact;
}

std::shared_ptr<Fact> with_standing(const Fact& fact, Standing standing) {
  auto copy = std::make_shared<Fact>(fact);
  copy->standing = standing;
  return copy;
}

// A ttl counts from the write, however long before that the source knew the value.
Time valid_from(const Context& context, const Fact& fact) {
  const CommitPtr write = context.commits().find(writer_of(fact.value));
  return write ? std::max(write->time, fact.observed_at) : fact.observed_at;
}

void settle_claim(RuledDraft& draft, const std::string& key, const Fact& claim, bool accept) {
  const Fact* current = draft.draft().state().fact(key);
  std::shared_ptr<Fact> fact;
  if (accept && claim.standing != Standing::kDeprecated) {
    fact = with_standing(claim, Standing::kLive);
    fact->turn = draft.draft().moment().turn;
    confirm(*fact);
  } else if (accept && current != nullptr) {
    fact = with_standing(*current, Standing::kDeprecated);
  }
  draft.settle(key, std::move(fact), claim, accept ? Verdict::kReplaced : Verdict::kKept);
}

void settle_doubt(RuledDraft& draft, const std::string& key, bool accept) {
  const Fact& doubted = own_fact(draft, key);
  if (!is_live(doubted, draft.draft().moment())) draft.reading().fail_as_not_live(key);
  if (doubted.trust == Trust::kVerified) {
    fail(ErrorCode::kNotFound, "nothing waits for a decision about {}; `review` lists what does",
         in_quotes(key));
  }
  auto fact = with_standing(doubted, accept ? Standing::kLive : Standing::kDeprecated);
  if (accept) confirm(*fact);
  draft.settle(key, fact, *fact, accept ? Verdict::kKept : Verdict::kReplaced);
}

}  // namespace

Outcome<Committed> Database::deprecate(const FactRequest& request) {
  return engine_.run([&] {
    return write_fact(engine_, request, {"deprecate"},
                      [&](RuledDraft& draft, const std::string& key) -> EditResult {
                        if (own_fact(draft, key).standing == Standing::kDeprecated)
                          return Unchanged{};
                        draft.offer_deprecation(key, request.source);
                        return Edited{};
                      });
  });
}

Outcome<Restored> Database::restore(const FactRequest& request, Serial receipt,
                                    std::string_view prefix) {
  return engine_.run([&]() -> Outcome<Restored> {
    Restored restored{.receipts =
                          unforget(*repository_, {request.context, request.key, receipt, prefix})};
    if (!restored.receipts.empty()) {
      backup::update_ledgers(*repository_, backup::IfBusy::kLeaveForLater);
      const Transaction transaction = repository_->open(restored.receipts.back().context);
      const CommitPtr head =
          transaction->commit(transaction->branch(kMainBranch, transaction.now()).head);
      restored.committed = {.commit = head->id, .turn = head->turn, .unchanged = true};
      return restored;
    }
    if (receipt != Serial::kNone) {
      fail(ErrorCode::kNotFound,
           "context {} has no erasure {} in its grace period; `audit` lists them",
           in_quotes(request.context), raw(receipt));
    }
    if (!prefix.empty()) {
      fail(ErrorCode::kNotFound, "no context under {} has an erasure of {} in its grace period",
           in_quotes(prefix), in_quotes(request.key));
    }
    auto outcome = write_fact(
        engine_, request, {"restore"},
        [&](RuledDraft& draft, const std::string& key) -> EditResult {
          const Moment now = draft.draft().moment();
          const Fact& retired = own_fact(draft, key);
          if (is_live(retired, now)) return Unchanged{};
          auto fact = with_standing(retired, Standing::kLive);
          fact->turn = now.turn;
          if (fact->valid_until <= now.time) {
            // Give it its original lifetime again. With no expiry, a stale value would become
            // permanent.
            const Duration lifetime = fact->valid_until - valid_from(draft.context(), *fact);
            if (lifetime <= Duration::zero() || lifetime > kDurationMax) {
              refuse("the fact {} was never valid for any time; set it again", in_quotes(key));
            }
            fact->observed_at = now.time;
            fact->observed_at_given = false;
            fact->valid_until = now.time + lifetime;
          }
          draft.draft().apply(FactChange{key, std::move(fact)});
          return Edited{.checks = RuledDraft::Checks::kValuesOnly};
        });
    if (auto* conflict = std::get_if<Conflict>(&outcome)) return std::move(*conflict);
    return Restored{std::get<Committed>(std::move(outcome))};
  });
}

Outcome<Committed> Database::resolve(const FactRequest& request, Resolution resolution,
                                     std::string_view value) {
  return engine_.run([&] {
    const bool accept = resolution == Resolution::kAccept;
    return write_fact(
        engine_, request, {accept ? "accept" : "reject", value},
        [&](RuledDraft& draft, const std::string& key) -> EditResult {
          const FactPtr claim = draft.reading().waiting_claim(key);
          if (resolution == Resolution::kValue) {
            const std::string_view source =
                request.source.empty() ? kResolverSource : request.source;
            auto fact = draft.make({.key = key, .value = value, .source = source});
            if (fact->authority < Authority::kApi) {
              refuse("{} can't settle a fact; give a source that starts with user: or api:",
                     in_quotes(source));
            }
            confirm(*fact);
            draft.settle(key, fact, *fact, Verdict::kReplaced);
          } else if (claim) {
            settle_claim(draft, key, *claim, accept);
          } else {
            settle_doubt(draft, key, accept);
          }
          draft.enter_steps();
          return Edited{};
        });
  });
}

}  // namespace ctxvc
