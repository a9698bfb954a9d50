#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace ctxvc::testing {

// An HTTP server on loopback that stands in for a model, a source or a webhook.
class StandIn {
 public:
  struct Request {
    std::string target;  // The path and the query, as sent.
    std::string head;    // The request line and the headers.
    std::string body;
  };
  struct Reply {
    std::string body;
    int status = 200;
    std::string headers;   // Each ends with CRLF.
    bool is_held = false;  // Until `release`.
  };

  // Calls to `answer` don't overlap.
  explicit StandIn(std::function<Reply(const Request&)> answer);
  ~StandIn();

  std::string url(const std::string& path = "") const;
  std::vector<Request> requests();
  // Throws if that many have not come within a minute.
  void wait_for_requests(size_t count);
  void release();

 private:
  void serve(int connection);

  std::function<Reply(const Request&)> answer_;
  int listener_;
  int port_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Request> requests_;
  bool is_released_ = false;
  std::vector<std::jthread> connections_;
  std::jthread acceptor_;
};

// What an embedding endpoint answers, if `vector_of` is its model.
StandIn::Reply embeddings_for(const StandIn::Request& request,
                              const std::function<std::vector<int>(const std::string&)>& vector_of);

}  // namespace ctxvc::testing
