#include "tests/support/stand_in.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

#include "base/json_view.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace ctxvc::testing {

StandIn::StandIn(std::function<Reply(const Request&)> answer)
    : answer_(std::move(answer)), listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* any = reinterpret_cast<sockaddr*>(&address);
  if (::bind(listener_, any, size) != 0 || ::listen(listener_, SOMAXCONN) != 0 ||
      ::getsockname(listener_, any, &size) != 0) {
    throw std::runtime_error("the stand-in can't listen");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::jthread([this] {
    for (int next = 0; (next = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      connections_.emplace_back([this, next] {
        serve(next);
        ::close(next);
      });
    }
  });
}

StandIn::~StandIn() {
  release();
  ::shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  ::close(listener_);
}

std::string StandIn::url(const std::string& path) const {
  return "http://127.0.0.1:" + std::to_string(port_) + path;
}

std::vector<StandIn::Request> StandIn::requests() {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void StandIn::wait_for_requests(size_t count) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, std::chrono::minutes(1),
                         [&] { return requests_.size() >= count; })) {
    throw std::runtime_error("the stand-in got too few requests");
  }
}

void StandIn::release() {
  const std::lock_guard lock(mutex_);
  is_released_ = true;
  changed_.notify_all();
}

void StandIn::serve(int connection) {
  std::string received;
  const auto read_more = [&] {
    std::array<char, 16384> buffer{};
    const ssize_t count = ::read(connection, buffer.data(), buffer.size());
    if (count > 0) received.append(buffer.data(), count);
    return count > 0;
  };
  while (received.find("\r\n\r\n") == std::string::npos) {
    if (!read_more()) return;
  }
  Request request{.head = received.substr(0, received.find("\r\n\r\n") + 4)};
  const size_t path = request.head.find(' ') + 1;
  request.target = request.head.substr(path, request.head.find(' ', path) - path);
  const std::string name = "\r\ncontent-length:";
  const size_t at = ascii_lower(request.head).find(name);
  const size_t length =
      at == std::string::npos ? 0 : std::stoul(request.head.substr(at + name.size()));
  while (received.size() < request.head.size() + length) {
    if (!read_more()) return;
  }
  request.body = received.substr(request.head.size());

  std::unique_lock lock(mutex_);
  const Reply reply = answer_(request);
  requests_.push_back(std::move(request));
  changed_.notify_all();
  changed_.wait(lock, [&] { return !reply.is_held || is_released_; });
  lock.unlock();
  const std::string bytes =
      "HTTP/1.1 " + std::to_string(reply.status) +
      " Reply\r\nConnection: close\r\nContent-Length: " + std::to_string(reply.body.size()) +
      "\r\n" + reply.headers + "\r\n" + reply.body;
  ::send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

StandIn::Reply embeddings_for(
    const StandIn::Request& request,
    const std::function<std::vector<int>(const std::string&)>& vector_of) {
  const std::vector<json::View> texts = json::View(request.body)["input"].elements();
  json::Array data;
  // Only `index` says which is which.
  for (size_t i = texts.size(); i-- > 0;) {
    data.add(json::Object()
                 .add("index", i)
                 .add("embedding", json::Array::of(vector_of(texts[i].text()))));
  }
  return {json::Object().add("data", data).json()};
}

}  // namespace ctxvc::testing
