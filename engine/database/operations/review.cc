#include "engine/database/database.h"
#include "engine/repository/history/page.h"

namespace ctxvc {

Review Database::review(std::string_view context, std::string_view rev, std::string_view page) {
  return engine_.run([&]() -> Review {
    const Transaction transaction = repository_->open(context);
    std::vector<uint64_t> cursor;
    if (!page.empty()) cursor = read_page_cursor(*transaction, page, 3);
    const Reading reading =
        cursor.empty()
            ? Reading(engine_, *transaction, ctxvc::resolve(*transaction, rev, transaction.now()))
            : Reading(engine_, *transaction, cursor[0], cursor[1]);
    Review review{reading.commit().id};
    if (cursor.empty()) review.holds = open_holds(*reading.policy(), reading.facts());
    if (cursor.empty() && graph::is_thread(*transaction) &&
        ctxvc::resolve(*transaction, rev, transaction.now()).is_branch) {
      graph::Thread thread(*transaction, rev, transaction.now());
      review.interrupts = graph::pending_interrupts(thread);
    }

    const State::Facts& claims = reading.state().claims();
    const State::Facts& facts = reading.state().facts();
    PageBudget budget;
    const auto spent = [&](std::optional<FactView> view) {
      budget.spend(view ? view->size_bytes() : 0);
      return view;
    };
    size_t index = cursor.empty() ? 0 : cursor[2];
    for (; index < claims.size() && !budget.full(); ++index) {
      const std::string& key = claims.at_index(index).key;
      const FactPtr claim = reading.waiting_claim(key);
      if (!claim) continue;
      const bool retires = claim->standing == Standing::kDeprecated;
      review.claims.push_back({key, spent(reading.live_fact(key)),
                               spent(retires ? std::nullopt : reading.view(key, claim)),
                               source_of(transaction->values(), *claim)});
    }
    for (auto entry = facts.from_index(index - std::min(index, claims.size()));
         entry != nullptr && !budget.full(); ++entry, ++index) {
      const auto& [key, fact] = *entry;
      const bool doubtful = fact->confidence < kConfidenceWithoutReview;
      if (!doubtful && fact->trust != Trust::kUnverified) continue;
      if (auto view = spent(reading.live_fact(key))) {
        if (doubtful) review.doubtful.push_back(*view);
        if (fact->trust == Trust::kUnverified) review.unverified.push_back(*view);
      }
    }
    if (index < claims.size() + facts.size()) {
      cursor = reading.position();
      cursor.push_back(index);
      review.next = page_cursor(*transaction, std::move(cursor));
    }
    return review;
  });
}

}  // namespace ctxvc
