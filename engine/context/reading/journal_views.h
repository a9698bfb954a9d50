#pragma once

#include "engine/repository/history/conflict.h"
#include "engine/repository/history/journal.h"

namespace ctxvc {

// A journal's entries with their values and explanations, as callers see them.

DecisionView view_of(Context& context, const JournalEntry& entry, const Decision& decision);

struct NoticeView {
  Notice notice;
  Time time;
  std::string explanation;
};

NoticeView view_of(const JournalEntry& entry, const Notice& notice);
std::string_view name_of(Notice::Kind kind);

}  // namespace ctxvc
