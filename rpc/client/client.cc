#include "rpc/client/client.h"

#include "base/database_url.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "rpc/client/failover.h"
#include "rpc/wire/error_code.h"
#include "rpc/wire/json_form.h"

namespace ctxvc {
namespace {

constexpr std::string_view kScheme = "unix:";

// Where the address after this comma starts, unless the comma is part of a path.
std::optional<size_t> address_after(std::string_view list, size_t comma) {
  const size_t start = std::min(list.find_first_not_of(' ', comma + 1), list.size());
  for (const std::string_view scheme : {"unix:", "http://", "https://"}) {
    if (list.substr(start).starts_with(scheme)) return start;
  }
  return std::nullopt;
}

std::string path_in(std::string_view address) {
  if (is_database_url(address)) {
    refuse(
        "a database's URL is for `ctxvcd --postgres`; here, write unix:PATH, the daemon's socket");
  }
  if (!address.starts_with(kScheme) || address.size() == kScheme.size()) {
    refuse("{} is not an address; write unix:PATH, with the path of the daemon's socket",
           in_quotes(address));
  }
  return std::string(address.substr(kScheme.size()));
}

}  // namespace

std::vector<std::string> socket_paths(std::string_view addresses) {
  std::vector<std::string> paths;
  size_t start = 0;
  for (size_t at = 0; at < addresses.size(); ++at) {
    if (addresses[at] != ',') continue;
    if (const auto next = address_after(addresses, at)) {
      paths.push_back(path_in(addresses.substr(start, at - start)));
      start = *next;
    }
  }
  paths.push_back(path_in(addresses.substr(start)));
  return paths;
}

Client::Client(kj::AsyncIoContext& io, const std::string& addresses)
    : io_(io), daemons_(std::make_unique<Failover>(io, socket_paths(addresses))) {}

Client::~Client() = default;

wire::Store::Client& Client::store() { return daemons_->store(); }

std::string Client::address() const { return daemons_->address(); }

void Client::check_size(capnp::MessageSize size) {
  if (size.wordCount * sizeof(capnp::word) > limits::kRequestBytesMax) {
    refuse("the request is over the limit of {} MiB; split it into several commits",
           limits::kRequestBytesMax / limits::kMiB);
  }
}

void Client::raise(wire::Conflict::Reader conflict) {
  throw Error(ErrorCode::kFailed, wire::copy(conflict.getMessage()));
}

void Client::raise(wire::Failure::Reader failure) {
  if (failure.hasReport()) {
    throw RedState(wire::copy(failure.getMessage()), wire::to_json(failure.getReport()));
  }
  throw Error(wire::from_wire(failure.getCode()), wire::copy(failure.getMessage()));
}

void Client::raise(const kj::Exception& exception) {
  if (exception.getType() == kj::Exception::Type::DISCONNECTED) {
    fail(ErrorCode::kOutcomeUnknown,
         "the daemon went away before it answered; a write may or may not have happened, and "
         "repeating it with the same request id is safe");
  }
  if (exception.getType() == kj::Exception::Type::OVERLOADED)
    throw wire::no_room_error(/*only_reads=*/false);
  fail(ErrorCode::kFailed, "the call failed: {}", exception.getDescription().cStr());
}

}  // namespace ctxvc
