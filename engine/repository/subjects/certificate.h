#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/repository/catalog/cases.h"
#include "engine/repository/repository.h"

// A certificate is a case as signed JSON. docs/subjects.md lists its members.
namespace ctxvc {

// For a dry run, the status is `planned` and there is no id or signature.
std::string certificate_of(Repository& repository, const Case& record, bool is_planned = false);

struct CertificateList {
  std::vector<std::string> certificates;
  std::string next;
};
// One page of those that the tenant may see, oldest first.
CertificateList list_certificates(Repository& repository, std::string_view tenant,
                                  bool only_pending, std::string_view page);

// The store's public key, as a PEM file.
std::string certificate_key(const Repository& repository);

// Returns the certificate that `text` is, or has as its member `certificate`, if this store signed
// it as it stands. Spacing, escapes and the order of members don't matter. Throws kInvalid
// otherwise.
std::string verify_certificate(const Repository& repository, std::string_view text);

}  // namespace ctxvc
