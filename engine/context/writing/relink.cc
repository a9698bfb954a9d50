#include "engine/context/writing/relink.h"

#include <algorithm>

namespace ctxvc {

void relink(RuledDraft& ruled, const std::vector<Link>& links, std::string_view from) {
  Draft& draft = ruled.draft();
  draft.apply(DocumentChange{Document::kInherits, draft.values().add(encode_links(links))});
  if (std::ranges::find(links, from, &Link::context) == links.end()) return;
  const LineagePtr lineage = ruled.reading().lineage();
  const std::string& name = ruled.context().name();
  if (lineage->cyclic) {
    refuse("{} can't inherit from {}: that would make a cycle of inheritance; remove a link first",
           in_quotes(name), in_quotes(from));
  }
  if (lineage->overflows) {
    refuse("{} would inherit from more than {} contexts; merge some of them", in_quotes(name),
           kAncestorsMax);
  }
}

}  // namespace ctxvc
