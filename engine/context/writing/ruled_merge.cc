// The methods of `RuledDraft` that arbitrate what a merge brings in.

#include "base/error.h"
#include "engine/context/writing/ruled_draft.h"
#include "engine/repository/history/merge_base.h"

namespace ctxvc {

// Rebuilds the offer by which `side` removed a fact. A state doesn't record who removed a fact. If
// another source did, the journal has that decision. Otherwise it was the fact's own source.
FactPtr RuledDraft::removal_on(Serial side, const std::string& key, const Fact& removed) {
  if (!removals_) {
    removals_.emplace();
    read_journal(context(), Serial::kNone, context().last_serial(), [&](const JournalEntry& entry) {
      for (const Decision& each : entry.decisions) {
        if (each.offered.value != ValueId::kNone || each.verdict != Decision::Verdict::kReplaced)
          continue;
        removals_->emplace(each.key, std::pair(entry.serial, each.offered));
      }
      return true;
    });
  }
  auto fact = std::make_shared<Fact>(removed);
  fact->standing = Standing::kDeprecated;
  fact->observed_at_given = false;
  for (auto [each, end] = removals_->equal_range(key); each != end; ++each) {
    const auto& [serial, remover] = each->second;
    if (serial > writer_of(removed.value) && context().commits().find(serial) &&
        is_ancestor(context(), serial, side)) {
      fact->authority = remover.authority;
      fact->source = remover.source;
    }
  }
  return fact;
}

// Between sources of equal rank, an edit beats a removal, because a lost edit can't be recovered.
void RuledDraft::offer_theirs(const Collision& collision, const State& base, Serial their_head) {
  const std::string& key = collision.name;
  const FactPtr& theirs = std::get<FactChange>(collision.take_theirs).fact;
  const Fact* ours = draft_.state().fact(key);
  const Fact* common = base.fact(key);
  if (common == nullptr || common->value != collision.base)
    common = ours != nullptr ? ours : theirs.get();
  const bool theirs_is_live = theirs && is_live(*theirs, draft_.moment());
  const auto judge_against = [&](const Fact& current, bool theirs_is_later) {
    return apply_ruling(
        key, current, theirs,
        arbitrate({current, *theirs, is_critical(key), writer_.forces, theirs_is_later}));
  };

  bool wins = false;
  if (ours == nullptr || ours->standing == Standing::kDeprecated) {
    wins = theirs_is_live && judge_against(*removal_on(draft_.branch().head, key, *common), true);
  } else if (!theirs_is_live) {
    wins = arbitrate_offer(key, removal_on(their_head, key, *common), false);
  } else if (is_live(*ours, draft_.moment()) && !reading().readable(ours->value)) {
    // A fact that a pending erasure hides may yet be restored, so it keeps its authority.
    wins = judge_against(*ours, theirs->value > ours->value);
  } else {
    wins = arbitrate_offer(key, theirs, theirs->value > ours->value);
  }
  if (wins) draft_.apply(collision.take_theirs);
}

void RuledDraft::adopt(Change change, Serial their_head) {
  const auto look_at = [&](ValueId id, const std::string& what, std::string_view key) {
    const std::string_view stored = context().values().text(id);
    std::string passed(stored);
    pii_filter().pass(passed, what, key);
    // Cutting the text here would not be enough: the merge makes the other branch's history, with
    // the uncut text, part of this branch's.
    if (passed != stored) {
      refuse("{} holds personal data that the policy here forgets; `forget` that text first", what);
    }
  };
  if (const auto* message = std::get_if<MessageChange>(&change); message && message->message) {
    look_at(message->message->value, "the merged message " + hex(message->key.id), "");
  }
  if (const auto* theirs = std::get_if<FactChange>(&change)) {
    const bool sets = theirs->fact && theirs->fact->standing != Standing::kDeprecated;
    if (sets)
      look_at(theirs->fact->value, "the merged value of " + in_quotes(theirs->key), theirs->key);
    const Fact* ours = draft_.state().fact(theirs->key);
    if (ours != nullptr && is_critical(theirs->key) &&
        !arbitrate_offer(theirs->key,
                         sets ? theirs->fact : removal_on(their_head, theirs->key, *ours))) {
      return;
    }
  }
  draft_.apply(std::move(change));
}

}  // namespace ctxvc
