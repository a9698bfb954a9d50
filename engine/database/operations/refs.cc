#include "base/error.h"
#include "engine/context/writing/deadlines.h"
#include "engine/database/database.h"
#include "engine/repository/children/inherited.h"
#include "engine/repository/history/page.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

std::string_view noun(RefKind kind) { return kind == RefKind::kTag ? "tag" : "branch"; }

RefInfo info_of(const Context& context, const Ref& ref) {
  const CommitPtr head = context.commit(ref.head);
  return {ref.name, head->id, head->turn, ref.lease.expires_at()};
}

RefList list(const Transaction& transaction, const RefRequest& request) {
  RefList list;
  PageBudget budget;
  const Context::Refs& all = transaction->refs();
  for (auto each = all.upper_bound(read_name_cursor(request.page)); each != all.end(); ++each) {
    const Ref& ref = each->second;
    if (ref.kind != request.kind || ref.lease.expires_at() <= transaction.now()) continue;
    if (budget.full()) {
      list.next = name_cursor(list.refs.back().name);
      break;
    }
    budget.spend(ref.name.size() + sizeof(RefInfo));
    list.refs.push_back(info_of(*transaction, ref));
  }
  return list;
}

RefList remove(Transaction& transaction, const RefRequest& request) {
  const Ref* ref = transaction->find_ref(request.name, transaction.now());
  if (ref == nullptr || ref->kind != request.kind) {
    fail(ErrorCode::kNotFound, "context {} has no {} {}", in_quotes(request.context),
         noun(request.kind), in_quotes(request.name));
  }
  if (ref->name == kMainBranch) refuse("main can't be deleted; `drop` removes the context");
  RefList removed{{info_of(*transaction, *ref)}};
  transaction->erase_ref(*ref);
  transaction->use_disk_reserve();
  transaction.save();
  return removed;
}

Outcome<RefList> create(Engine& engine, Transaction& transaction, const RefRequest& request) {
  require_duration(request.ttl, "the ttl");
  if (request.kind == RefKind::kTag && request.ttl != Duration::zero()) {
    refuse("a tag has no ttl; use a branch");
  }
  if (const Ref* taken = transaction->find_ref(request.name, transaction.now())) {
    return Conflict{fmt::format("the {} {} already exists; choose another name, or delete it first",
                                noun(taken->kind), in_quotes(request.name)),
                    transaction->commit(taken->head)->id};
  }
  Ref ref{.name = std::string(request.name),
          .kind = request.kind,
          .head = resolve(*transaction, request.rev, transaction.now()).commit->serial,
          .lease = {request.ttl, transaction.now()}};
  if (ref.kind == RefKind::kBranch) {
    const VersionPtr start = transaction->version(ref.head);
    transaction->versions().keep_landmark(start);  // A later merge will need it as its base.
    ref.due = std::min(
        start->state.next_lapse(start->commit->turn),
        next_deadline(Reading(engine, *transaction, {start->commit, transaction.now(), true})));
  }
  ref.serial = transaction->take_serial();
  transaction->renew_lease(transaction.now());
  transaction->put_ref(ref);
  transaction.save();
  return RefList{{info_of(*transaction, ref)}};
}

}  // namespace

Outcome<RefList> Database::refs(const RefRequest& request) {
  return engine_.run([&]() -> Outcome<RefList> {
    Transaction transaction = repository_->open(request.context);
    const bool only_a_context = request.name.empty() && request.rev.empty() && !request.remove &&
                                request.ttl == Duration::zero();
    if (only_a_context) return list(transaction, request);
    require_name(request.name, fmt::format("the {}'s name", noun(request.kind)));
    if (request.sandboxed) require_not_followed(*repository_, request.context, request.name);
    return request.remove ? remove(transaction, request) : create(engine_, transaction, request);
  });
}

}  // namespace ctxvc
