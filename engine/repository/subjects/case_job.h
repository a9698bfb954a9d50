#pragma once

#include <stop_token>

#include "engine/repository/subjects/hiding.h"

// The life of a case. It is stored before anything is hidden, and each step goes on from what is
// stored, so the background task of any daemon can finish what a crash has interrupted.
//
//   searching ──► hidden ──► erasing ──► erased
//                   └──────► restoring ──► restored
namespace ctxvc {

struct CaseRequest {
  // With no id, the texts are forgotten in all of the query's scope.
  SubjectQuery subject;
  bool has_subject = true;
  std::vector<std::string_view> texts;

  std::string_view number;
  std::string_view reason;
  std::string_view author;
  Duration grace = kDefaultGrace;  // If zero, the call returns once the bytes have been purged.
  bool dry_run = false;
  bool waits = true;  // Otherwise the call returns once the case is stored.
  privacy::Bounds bounds = privacy::Bounds::kWholeWords;
};

struct OpenedCase {
  Case record;  // For a dry run, it is not stored.
  CaseFindings findings;
};

OpenedCase open_case(Repository& repository, const CaseRequest& request);

// Throws kNotFound unless `id` is that of a case which the tenant may see.
Case require_case(Repository& repository, std::string_view id, std::string_view tenant);
// The newest case that hides the subject. Throws kNotFound if there is none, and kDenied if
// the query's tenant may not see it.
Case case_hiding(Repository& repository, const SubjectQuery& query);
// Undoes a case in its grace period, in every context, and adds their receipts.
Case restore_case(Repository& repository, Case record, std::vector<Receipt>& receipts);

// Takes each case that is due a step further. Those that are due together share one purge.
void advance_cases(Repository& repository, const std::stop_token& stop = {});

}  // namespace ctxvc
