#include "engine/repository/listing/pages.h"

namespace ctxvc {

NamesAfter names_under(Repository& repository, std::string_view prefix) {
  return [&repository, prefix](const std::string& after) {
    return repository.names().list(prefix, after, PageBudget::kEntriesMax);
  };
}

std::string page_across(Repository& repository, const NamesAfter& names_after,
                        std::string_view page, PageBudget& budget, const AddPart& add_part) {
  // A cursor has the next context's own cursor, a space, and the last name that is done.
  const std::string cursor = page.empty() ? " " : read_name_cursor(page);
  const size_t space = cursor.find(' ');
  if (space == cursor.npos) refuse("that `page` is not from this answer; start again");
  std::string inner = cursor.substr(0, space);
  std::string done = cursor.substr(space + 1);
  const auto next_page = [&] { return name_cursor(inner + ' ' + done); };
  for (auto some = names_after(done); !some.empty(); some = names_after(done)) {
    for (const Names::Entry& entry : some) {
      if (budget.full()) return next_page();
      budget.spend(entry.name.size());
      const std::optional<Transaction> transaction = repository.open(entry.id);
      inner = transaction ? add_part(*transaction, inner) : "";
      if (!inner.empty()) return next_page();
      done = entry.name;
    }
  }
  return "";
}

}  // namespace ctxvc
