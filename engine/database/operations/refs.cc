#include "base/error.h"
#include "engine/context/writing/deadlines.h"
#include "engine/database/database.h"
#include "engine/repository/collection/inherited.h"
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

RefList list(const Handle& handle, const RefRequest& request) {
  RefList list;
  PageBudget budget;
  const Context::Refs& all = handle->refs();
  for (auto each = all.upper_bound(read_name_cursor(request.page)); each != all.end(); ++each) {
    const Ref& ref = each->second;
    if (ref.kind != request.kind || ref.lease.expires_at() <= handle.now()) continue;
    if (budget.full()) {
      list.next = name_cursor(list.refs.back().name);
      break;
    }
    budget.spend(ref.name.size() + sizeof(RefInfo));
    list.refs.push_back(info_of(*handle, ref));
  }
  return list;
}

RefList remove(Handle& handle, const RefRequest& request) {
  const Ref* ref = handle->find_ref(request.name, handle.now());
  if (ref == nullptr || ref->kind != request.kind) {
    fail(ErrorCode::kNotFound, "context {} has no {} {}", in_quotes(request.context),
         noun(request.kind), in_quotes(request.name));
  }
  if (ref->name == kMainBranch) refuse("main can't be deleted; `drop` removes the context");
  RefList removed{{info_of(*handle, *ref)}};
  handle->erase_ref(*ref);
  handle->use_disk_reserve();
  handle.save();
  return removed;
}

Outcome<RefList> create(Engine& engine, Handle& handle, const RefRequest& request) {
  require_duration(request.ttl, "the ttl");
  if (request.kind == RefKind::kTag && request.ttl != Duration::zero()) {
    refuse("a tag has no ttl; use a branch");
  }
  if (const Ref* taken = handle->find_ref(request.name, handle.now())) {
    return Conflict{fmt::format("the {} {} already exists; choose another name, or delete it first",
                                noun(taken->kind), in_quotes(request.name)),
                    handle->commit(taken->head)->id};
  }
  Ref ref{.name = std::string(request.name),
          .kind = request.kind,
          .head = resolve(*handle, request.rev, handle.now()).commit->serial,
          .lease = {request.ttl, handle.now()}};
  if (ref.kind == RefKind::kBranch) {
    const VersionPtr start = handle->version(ref.head);
    handle->versions().keep_landmark(start);  // The merge to come needs it as its base.
    ref.due =
        std::min(start->state.next_lapse(start->commit->turn),
                 next_deadline(Reading(engine, *handle, {start->commit, handle.now(), true})));
  }
  ref.serial = handle->take_serial();
  handle->renew_lease(handle.now());
  handle->put_ref(ref);
  handle.save();
  return RefList{{info_of(*handle, ref)}};
}

}  // namespace

Outcome<RefList> Database::refs(const RefRequest& request) {
  return engine_.run([&]() -> Outcome<RefList> {
    Handle handle = repository_->open(request.context);
    const bool only_a_context = request.name.empty() && request.rev.empty() && !request.remove &&
                                request.ttl == Duration::zero();
    if (only_a_context) return list(handle, request);
    require_name(request.name, fmt::format("the {}'s name", noun(request.kind)));
    if (request.sandboxed) require_not_followed(*repository_, request.context, request.name);
    return request.remove ? remove(handle, request) : create(engine_, handle, request);
  });
}

}  // namespace ctxvc
