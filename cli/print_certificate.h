#pragma once

#include "cli/page.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::cli {

// `certificate` is valid JSON.
void print_certificate(Page& page, std::string_view certificate);
// A line for each.
void print_certificates(Page& page, wire::Certificates::Reader list);
// The answer of a `forget` that has a certificate.
void print_case(Page& page, wire::Forgotten::Reader forgotten);

}  // namespace ctxvc::cli
