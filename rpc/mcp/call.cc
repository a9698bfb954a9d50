#include "rpc/mcp/call.h"

#include <algorithm>

#include "base/text.h"
#include "rpc/mcp/listing.h"
#include "rpc/wire/error_code.h"
#include "rpc/wire/text.h"

namespace ctxvc::mcp {
namespace {

using wire::view;

constexpr size_t kErrorBytesMax = 4000;

// A conflict's values are left out: nothing in it says which of them are personal data.
Report report_of(wire::Conflict::Reader conflict) {
  std::string message = wire::copy(conflict.getMessage());
  Object error;
  error.add_if_any("code", "conflict");
  if (conflict.getLost().size() > 0) {
    const auto decision = conflict.getLost()[0];
    message = fmt::format(
        "{} keeps the value that {} gave it. {}", in_quotes(view(decision.getKey())),
        in_quotes(view(decision.getStanding().getSource())),
        decision.getVerdict() == "held"
            ? "It is a critical field, so your change waits for a person's review; tell the user."
            : "That source outranks yours or is more recent; ask the user to change it, or use "
              "another key.");
  } else if (conflict.getConflicts().size() > 0) {
    message =
        "Nothing was merged, because both sides changed the same keys. Use `diff` to compare "
        "them, then make them agree or merge with the `strategy` \"rules\".";
    std::vector<std::string_view> keys;
    for (const auto collision : conflict.getConflicts()) keys.push_back(view(collision.getKey()));
    put_keys(error, "keys", keys);
  } else if (conflict.hasHead()) {
    // Replace the store's message. It suggests deleting the branch, which after a retry would lose
    // the work on it.
    message =
        "A branch or tag of that name already exists. If you have just created it, use it; "
        "otherwise choose another name.";
  }
  return {Object().add("error", error.add_if_any("message", message)), true};
}

}  // namespace

Report::Report(const Error& error)
    : json(gateway::Answer::of(
               Error(error.code(), std::string(utf8_prefix(error.what(), kErrorBytesMax))))
               .json),
      is_error(true) {}

size_t Call::limit(size_t usual, size_t most) const {
  const auto asked = argument("limit").number();
  if (asked && *asked < 1) refuse("`limit` must be 1 or more; leave it out to get {}", usual);
  return asked ? static_cast<size_t>(std::min(*asked, static_cast<double>(most))) : usual;
}

std::string Call::context() const {
  const std::string named = text("context");
  return named.empty() ? caller_.default_context() : named;
}

std::string Call::revision(std::string_view name) const {
  const std::string named = text(name);
  return named.empty() && context() == caller_.default_context() ? caller_.branch : named;
}

kj::Promise<gateway::Response> Call::send(std::string_view operation, const Object& request) {
  return gateway_
      .prepare(caller_.grant, gateway_.operation(operation), request.json(), caller_.trace)
      .send();
}

kj::Promise<Report> Call::ask_any(std::string_view operation, const Object& request,
                                  kj::Function<kj::Promise<Report>(Reader)> use) {
  return send(operation, request)
      .then([this, use = kj::mv(use)](gateway::Response&& outcome) mutable -> kj::Promise<Report> {
        if (outcome.has("ok")) {
          auto reported = use(outcome.get("ok").as<capnp::DynamicStruct>());
          return reported.attach(kj::mv(outcome));
        }
        if (outcome.has("conflict")) return report_of(outcome.get("conflict").as<wire::Conflict>());
        const auto failure = outcome.get("failure").as<wire::Failure>();
        const Error error(wire::from_wire(failure.getCode()), wire::copy(failure.getMessage()));
        if (error.code() != ErrorCode::kNotFound || empty_list_.empty() ||
            context() != caller_.default_context() || !revision("rev").empty()) {
          return Report(error);
        }
        return Report(Object()
                          .add(empty_list_, json::Array())
                          .add("partial", false)
                          .add_if_any("note", "Nothing is stored in this context yet."));
      });
}

}  // namespace ctxvc::mcp
