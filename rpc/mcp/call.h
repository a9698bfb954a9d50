#pragma once

#include <kj/function.h>

#include "base/json_view.h"
#include "base/json_writer.h"
#include "rpc/gateway/gateway.h"
#include "rpc/mcp/caller.h"

namespace ctxvc::mcp {

using json::Object;

// What a tool tells the model.
struct Report {
  std::string json;  // An object.
  bool is_error = false;

  // NOLINTBEGIN(google-explicit-constructor): a tool returns whichever it has.
  Report(const Object& content, bool is_error = false) : json(content.json()), is_error(is_error) {}
  Report(const Error& error);
  // NOLINTEND(google-explicit-constructor)
};

// One call of a tool: its checked arguments, and access to the store under the caller's grant. It
// must outlive its promises. An `Error` that is thrown in a continuation loses its code, so tools
// throw only before their first `ask`.
class Call {
 public:
  Call(gateway::Gateway& gateway, Caller caller, std::string_view arguments)
      : gateway_(gateway), caller_(std::move(caller)), arguments_(arguments) {}

  const Caller& caller() const { return caller_; }

  json::View argument(std::string_view name) const { return json::View(arguments_)[name]; }
  // Models fill in what they don't need with "" or null, so both count as not given.
  std::string text(std::string_view name) const { return argument(name).text(); }
  // The `limit` argument, capped at `most`, or `usual` if it is not given.
  size_t limit(size_t usual, size_t most) const;

  std::string context() const;
  // The argument called `name`. If that is empty and the default context is meant, it is the
  // caller's default branch. An empty result means main.
  std::string revision(std::string_view name) const;
  // The start of a request about `context()`.
  Object request() const { return Object().add_if_any("context", context()); }

  // If the call reads the default context and that doesn't exist yet, the answer is an empty list
  // called `list` instead of an error. A model's first read should not look like a fault.
  void if_unwritten(std::string_view list) { empty_list_ = list; }

  // Calls an operation, and hands its result to `use`. A failure or conflict becomes the report.
  template <typename Result, typename Use>
  kj::Promise<Report> ask(std::string_view operation, const Object& request, Use use) {
    return ask_any(operation, request, [use = kj::mv(use)](Reader result) mutable {
      return kj::Promise<Report>(use(result.as<Result>()));
    });
  }

  // Calls an operation and returns its raw outcome. Throws kInvalid or kDenied.
  kj::Promise<gateway::Response> send(std::string_view operation, const Object& request);

 private:
  using Reader = capnp::DynamicStruct::Reader;

  kj::Promise<Report> ask_any(std::string_view operation, const Object& request,
                              kj::Function<kj::Promise<Report>(Reader)> use);

  gateway::Gateway& gateway_;
  Caller caller_;
  std::string arguments_;
  std::string_view empty_list_;
};

}  // namespace ctxvc::mcp
