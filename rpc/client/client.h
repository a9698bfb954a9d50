#pragma once

#include <kj/async-io.h>

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "rpc/wire/text.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc {

class Failover;

// The paths in `unix:PATH,unix:PATH...`. A comma separates only where an address follows it, so a
// path may hold one. Throws kInvalid for any other kind of address.
std::vector<std::string> socket_paths(std::string_view addresses);

// A refusal to render a state that its policy finds red.
class RedState : public Error {
 public:
  RedState(const std::string& message, std::string report)
      : Error(ErrorCode::kInvalid, message), report_(std::move(report)) {}
  // The JSON form of a `Validation`.
  const std::string& report() const { return report_; }

 private:
  std::string report_;
};

// The answer to one call: a result or a conflict. Readers taken from it live as long as it does.
template <typename Result>
class Reply {
 public:
  explicit Reply(capnp::Response<wire::Outcome<Result>> response) : response_(kj::mv(response)) {}

  bool conflicted() const { return response_.isConflict(); }
  wire::Conflict::Reader conflict() const { return response_.getConflict(); }
  // Throws kFailed, with the conflict's message, if there was one.
  typename Result::Reader result() const;

 private:
  capnp::Response<wire::Outcome<Result>> response_;
};

// A blocking connection to the daemon. schemas/ctxvc.capnp describes the calls:
//
//   auto io = kj::setupAsyncIo();
//   Client client(io, "unix:/run/ctxvc.sock");
//   auto request = client.store().getRequest();
//   request.setContext("support/42");
//   request.setKey("currency");
//   auto reply = client.send(kj::mv(request));
//
// Belongs to the thread of `io`, which must outlive it.
class Client {
 public:
  // `addresses` is `unix:PATH`, or a list of daemons that serve one store; anything else is
  // kInvalid. Connects on first use.
  //
  // With a list, calls stay with a daemon until it can't be reached or is unavailable, and then
  // try each of the others once. A write that takes a request id is given one if it has none. Any
  // other write is not sent again once it may have happened.
  Client(kj::AsyncIoContext& io, const std::string& addresses);
  ~Client();

  // The capability from which requests are made. It reconnects if the daemon has gone since the
  // last call, and throws kUnavailable if it can't. With a list of daemons, `send` does that
  // instead.
  wire::Store::Client& store();
  // The address of the daemon that the next call tries first.
  std::string address() const;

  // Waits for the answer. A failure is thrown as an `Error` with the daemon's code. A connection
  // that is lost meanwhile is kOutcomeUnknown.
  template <typename Params, typename Result>
  Reply<Result> send(capnp::Request<Params, wire::Outcome<Result>> request) {
    check_size(request.totalSize());
    return wait(request.send());
  }

  // Like `send`, for one of several requests that have been sent at once.
  template <typename Result>
  Reply<Result> wait(capnp::RemotePromise<wire::Outcome<Result>> sent) {
    try {
      auto response = sent.wait(io_.waitScope);
      if (response.isFailure()) raise(response.getFailure());
      return Reply<Result>(kj::mv(response));
    } catch (const kj::Exception& exception) {
      raise(exception);
    }
  }

  // Gives `visit` each page of an answer until it returns false. `make(store)` returns the
  // request, filled in but for its `page`.
  template <typename Make, typename Visit>
  void each_page(Make make, Visit visit) {
    std::string page;
    do {
      auto request = make(store());
      request.setPage(wire::text(page));
      auto reply = send(kj::mv(request));
      page = wire::copy(reply.result().getNext());
      if (!visit(kj::mv(reply))) return;
    } while (!page.empty());
  }

  template <typename Make>
  auto all_pages(Make make) {
    std::vector<decltype(send(make(store())))> pages;
    each_page(make, [&](auto reply) {
      pages.push_back(kj::mv(reply));
      return true;
    });
    return pages;
  }

  [[noreturn]] static void raise(wire::Conflict::Reader conflict);

 private:
  static void check_size(capnp::MessageSize size);
  [[noreturn]] static void raise(wire::Failure::Reader failure);
  [[noreturn]] static void raise(const kj::Exception& exception);

  kj::AsyncIoContext& io_;
  std::unique_ptr<Failover> daemons_;
};

template <typename Result>
typename Result::Reader Reply<Result>::result() const {
  if (conflicted()) Client::raise(conflict());
  return response_.getOk();
}

}  // namespace ctxvc
