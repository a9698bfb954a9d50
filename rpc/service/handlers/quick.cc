#include "rpc/service/handlers/quick.h"

namespace ctxvc::handlers {

namespace {

using wire::view;

constexpr uint64_t kQuickBudgetMax = 32768;
constexpr size_t kQuickFactsRankedMax = 8192;
constexpr size_t kQuickFactsShownMax = 1024;
constexpr size_t kQuickMessagesShownMax = 8192;

bool renders_quickly(Database& database, std::string_view context, std::string_view branch,
                     wire::RenderOptions::Reader options) {
  const auto budget = options.getBudget();
  if (!database.has_loaded_vocabulary()) return false;
  if (budget.isValue() && budget.getValue() > kQuickBudgetMax) return false;
  const auto size = database.size_if_free(context, branch);
  return size && size->facts <= kQuickFactsRankedMax &&
         (options.getNoRecall() || (size->recalls_quickly && options.getRecallFrom().size() == 0));
}

}  // namespace

bool is_quick_commit(Database& database, wire::CommitRequest::Reader request) {
  const std::string_view context = view(request.getContext());
  const std::string_view branch = view(request.getOptions().getBranch());
  return is_small(request) && database.is_at_hand(context, branch, view(request.getSince())) &&
         (!request.hasRender() || renders_quickly(database, context, branch, request.getRender()));
}

bool is_quick_begin(Database& database, wire::BeginCallRequest::Reader request) {
  const auto render = request.getRender();
  // The parent that the call may link to is not in the context's lineage yet.
  const std::string_view parent = view(request.getInherit());
  const auto is_quick_parent = [&] {
    return database.is_at_hand(parent, "", "") &&
           (!render.getBudget().isValue() || renders_quickly(database, parent, "", render));
  };
  return request.getContext().size() > 0 && is_quick_write(database, request) &&
         (parent.empty() || is_quick_parent()) &&
         (!render.getBudget().isValue() ||
          renders_quickly(database, view(request.getContext()),
                          view(request.getOptions().getBranch()), render));
}

bool is_quick_render(Database& database, wire::RenderRequest::Reader request) {
  const std::string_view context = view(request.getContext());
  return database.is_at_hand(context, view(request.getRev()), "") &&
         renders_quickly(database, context, view(request.getRev()), request.getOptions());
}

bool is_quick_show(Database& database, wire::ShowRequest::Reader request) {
  using Part = wire::ShowRequest::Part;
  const std::string_view context = view(request.getContext());
  const std::string_view since = view(request.getSince());
  if (request.getPage().size() > 0 || request.getParts() ||
      !database.is_at_hand(context, view(request.getRev()), since))
    return false;
  if (!since.empty()) return true;
  auto size = database.size_if_free(context, view(request.getRev()));
  if (!size) return false;
  if (request.getLast() > 0) size->messages = std::min(size->messages, request.getLast());
  return (request.getOnly() == Part::MESSAGES || size->facts <= kQuickFactsShownMax) &&
         (request.getOnly() == Part::FACTS || size->messages <= kQuickMessagesShownMax);
}

bool is_quick_get(Database& database, wire::GetRequest::Reader request) {
  return database.is_at_hand(view(request.getContext()), view(request.getRev()), "");
}

}  // namespace ctxvc::handlers
