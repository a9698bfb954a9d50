#include "engine/database/database.h"

namespace ctxvc {

LabelCounts Database::label(const LabelRequest& request) {
  return engine_.run([&] { return label_contexts(*repository_, request); });
}

ContextList Database::list_contexts_of(const SubjectQuery& subject) {
  return engine_.run([&] {
    ContextList list;
    for (const auto& [context, labels, is_shared] : find_person(*repository_, subject).contexts)
      list.contexts.push_back({context.name, context.lease.renewed_at, context.lease.expires_at()});
    return list;
  });
}

Certified Database::open_case(const CaseRequest& request) {
  return engine_.run([&] {
    OpenedCase opened = ctxvc::open_case(*repository_, request);
    return Certified{certificate_of(*repository_, opened.record, request.dry_run),
                     std::move(opened.findings)};
  });
}

Certified Database::restore_case(std::string_view id, const SubjectQuery& subject) {
  return engine_.run([&] {
    std::vector<Receipt> receipts;
    const Case record =
        ctxvc::restore_case(*repository_,
                            id.empty() ? case_hiding(*repository_, subject)
                                       : require_case(*repository_, id, subject.tenant),
                            receipts);
    Certified result{certificate_of(*repository_, record)};
    for (Receipt& each : receipts) result.findings.forgotten.add(std::move(each), {});
    result.findings.forgotten.sort_receipts();
    return result;
  });
}

CertificateList Database::certificates(std::string_view id, std::string_view tenant,
                                       bool only_pending, std::string_view page) {
  return engine_.run([&]() -> CertificateList {
    if (id.empty()) return list_certificates(*repository_, tenant, only_pending, page);
    return {{certificate_of(*repository_, require_case(*repository_, id, tenant))}};
  });
}

}  // namespace ctxvc
