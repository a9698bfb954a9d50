#pragma once

#include <capnp/dynamic.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/print.h"
#include "rpc/client/client.h"
#include "rpc/wire/json_form.h"

namespace ctxvc::cli {

// One run of a command: its arguments, its output, and its connection to the daemon.
class Call {
 public:
  Call(const Table& table, const Arguments& args, Console& out);
  ~Call();

  const Table& table;
  const Arguments& args;
  Console& out;

  bool json() const { return args.has("--json"); }

  // --address, $CTXVC_ADDRESS, or else the default store's. It may be a list.
  std::string address() const;
  // Connects on first use. Neither this nor `client().store()` ever starts a daemon.
  Client& client();
  // Like `client().store()`, but if no address was given, starts the default store's daemon if
  // needed.
  wire::Store::Client& store();
  // For a connection to another daemon.
  kj::AsyncIoContext& io();
  void disconnect();

  // A request with its `context` filled in from CONTEXT: `call.request(&Store::getRequest)`.
  template <typename Method>
  auto request(Method method) {
    auto made = (store().*method)(nullptr);
    made.setContext(wire::text(args["CONTEXT"]));
    return made;
  }

  // $CTXVC_BRANCH if it applies to `context`. Otherwise empty, which the daemon reads as main.
  static std::string ambient_branch(const std::string& context);
  // Guards a command that no branch can undo. Throws kInvalid if the ambient branch is not main, as
  // inside `ctxvc try`.
  static void require_main(const std::string& context, std::string_view command);
  // Call this before an erasure in CONTEXT alone. If other contexts are under that name, it warns
  // that they are not affected, and adds `cure` as advice.
  void warn_of_contexts_below(std::string_view cure);
  // The value of a revision or branch argument, or else the ambient branch of CONTEXT.
  std::string revision(std::string_view name = "REV") const;
  std::string author() const;
  // Applies `write_flags`. A flag that is given overrides `options`, but a flag's default doesn't.
  void fill(wire::WriteOptions::Builder options) const;
  void fill(wire::FactRequest::Builder request) const;
  void fill(wire::Subjects::Builder subjects) const;
  // For a request about one person: applies --subject and --tenant, if they are given.
  template <typename Request>
  void fill_subject(Request& request) const {
    if (args.all("--subject").size() > 1) refuse("give one --subject at a time");
    if (args.has("--subject")) request.setSubject(wire::text(args["--subject"]));
    request.setTenant(wire::text(args["--tenant"]));
  }
  // --prefix. An empty one is refused, since an unset shell variable must not widen a command.
  std::string prefix() const;

  // Runs COMMAND with the address, CONTEXT and one more NAME=VALUE in its environment. Returns
  // the status of `waitpid`.
  int run_command(const std::string& variable) const;

  // Sends a request and prints the answer: as JSON, or for a person by `print(result)`.
  template <typename Request, typename Print>
  Exit answer(Request request, Print print) {
    return present(client().send(kj::mv(request)), print);
  }

  // For a request that makes a commit.
  template <typename Request>
  Exit answer(Request request) {
    return answer(kj::mv(request), [&](auto committed) { print_committed(out, committed); });
  }

  template <typename Result, typename Print>
  Exit present(const Reply<Result>& reply, Print print) {
    if (reply.conflicted()) return present(reply.conflict());
    if (json()) {
      out.json(wire::to_json(reply.result()));
    } else {
      print(reply.result());
    }
    return Exit::kDone;
  }

  Exit present(wire::Conflict::Reader conflict);

  // Like `answer`, for a paged answer; `make()` returns the request. Without --json, each page is
  // printed as it arrives.
  template <typename Make, typename Print>
  Exit answer_pages(Make make, Print print) {
    if (json()) {
      out.json(joined(all_pages(make)));
      return Exit::kDone;
    }
    store();
    client().each_page([&](auto&) { return make(); },
                       [&](auto reply) {
                         print(reply.result());
                         out.flush();
                         return true;
                       });
    return Exit::kDone;
  }

  template <typename Make>
  auto all_pages(Make make) {
    store();
    return client().all_pages([&](auto&) { return make(); });
  }

  template <typename Reader, typename Result>
  static std::vector<Reader> results(const std::vector<Reply<Result>>& pages) {
    std::vector<Reader> readers;
    readers.reserve(pages.size());
    for (const auto& page : pages) readers.emplace_back(page.result());
    return readers;
  }

  // The pages as one JSON document.
  template <typename Result>
  static std::string joined(const std::vector<Reply<Result>>& pages) {
    return wire::to_json(results<capnp::DynamicStruct::Reader>(pages));
  }

 private:
  struct Connection;

  std::optional<std::string> given_address() const;

  std::unique_ptr<Connection> connection_;
};

using Store = wire::Store::Client;

}  // namespace ctxvc::cli
