#pragma once

#include <capnp/dynamic.h>
#include <capnp/message.h>

#include <memory>
#include <string>

#include "rpc/client/client.h"

namespace ctxvc::cli {

// A daemon that a context moves to or from: at `unix:PATH`, or at an HTTP or HTTPS address.
//
// HTTP goes through the `curl` program, with the token in $CTXVC_TOKEN. Linking a TLS library
// instead would slow the start of every command.
class Remote {
 public:
  // A result or a conflict. Failures are thrown.
  template <typename Result>
  class Answer {
   public:
    typename wire::Outcome<Result>::Builder get() const {
      return message_->getRoot<wire::Outcome<Result>>();
    }
    typename Result::Reader result() const { return get().asReader().getOk(); }

   private:
    friend Remote;
    std::unique_ptr<capnp::MallocMessageBuilder> message_ =
        std::make_unique<capnp::MallocMessageBuilder>();
  };

  // Throws kInvalid unless `address` has one of those forms. `io` must outlive this.
  Remote(kj::AsyncIoContext& io, std::string address);

  // `method` makes the request for `operation`, and `fill` is given it to fill in.
  template <typename Params, typename Result, typename Fill>
  Answer<Result> ask(std::string_view operation,
                     capnp::Request<Params, wire::Outcome<Result>> (wire::Store::Client::*method)(
                         kj::Maybe<capnp::MessageSize>),
                     Fill fill) {
    Answer<Result> answer;
    if (!client_) {
      capnp::MallocMessageBuilder request;
      fill(request.initRoot<Params>());
      post(operation, request.getRoot<Params>().asReader(), answer.get());
      return answer;
    }
    auto request = (client_->store().*method)(nullptr);
    fill(typename Params::Builder(request));
    const Reply<Result> reply = client_->send(kj::mv(request));
    reply.conflicted() ? answer.get().setConflict(reply.conflict())
                       : answer.get().setOk(reply.result());
    return answer;
  }

 private:
  void post(std::string_view operation, capnp::DynamicStruct::Reader request,
            capnp::DynamicStruct::Builder outcome) const;

  std::string address_;
  std::unique_ptr<Client> client_;  // Null for HTTP.
};

}  // namespace ctxvc::cli
