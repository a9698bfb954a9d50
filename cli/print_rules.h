#pragma once

#include <string_view>

#include "cli/page.h"
#include "schemas/ctxvc.capnp.h"

// Prints the protocol's structs about rules and forgetting for a person to read.
namespace ctxvc::cli {

void print_lines(Page& page, std::string_view text);

void print_decision(Page& page, wire::Decision::Reader decision);
Line notice_in_brief(wire::Notice::Reader notice);
void print_validation(Page& page, wire::Validation::Reader validation);
void print_review(Page& page, wire::Review::Reader review);
void print_audit(Page& page, wire::Audit::Reader audit);
std::string backups_behind_text(uint64_t folders);
void print_receipt(Page& page, wire::Receipt::Reader receipt);
void print_forgotten(Page& page, wire::Forgotten::Reader forgotten, bool is_dry_run);

}  // namespace ctxvc::cli
