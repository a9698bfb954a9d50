// The targets that go through the daemon's service, in this process and with no socket. Every
// caller has a grant, so none can reach the operator's calls, which name files.

#include <kj/async-io.h>

#include "base/json.h"
#include "rpc/http/server.h"
#include "rpc/mcp/protocol.h"
#include "rpc/service/handlers/handlers.h"
#include "rpc/service/service.h"
#include "rpc/service/service_module.h"
#include "tests/fuzz/engine_target.h"

namespace ctxvc::testing::fuzz {
namespace {

using json::View;

// Goes straight to whatever time is awaited, so that a long poll ends at once.
class ImpatientTimer final : public kj::Timer {
 public:
  kj::TimePoint now() const override { return now_; }
  kj::Promise<void> atTime(kj::TimePoint time) override {
    now_ = kj::max(now_, time);
    return kj::evalLast([] {});
  }
  kj::Promise<void> afterDelay(kj::Duration delay) override { return atTime(now_ + delay); }

 private:
  kj::TimePoint now_ = kj::origin<kj::TimePoint>();
};

// A peer that sends its bytes a few at a time and then closes its side.
class ScriptedPeer final : public kj::AsyncIoStream {
 public:
  ScriptedPeer(std::string_view script, std::string& heard)
      : rest_(script), step_(1 + script.size() % 97), heard_(heard) {}

  kj::Promise<size_t> tryRead(void* buffer, size_t bytes_min, size_t bytes_max) override {
    const size_t size =
        rest_.copy(static_cast<char*>(buffer), std::clamp(step_, bytes_min, bytes_max));
    rest_.remove_prefix(size);
    return size;
  }
  kj::Promise<void> write(const void* buffer, size_t size) override {
    heard_.append(static_cast<const char*>(buffer), size);
    return kj::READY_NOW;
  }
  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override {
    for (const auto piece : pieces) heard_.append(piece.begin(), piece.end());
    return kj::READY_NOW;
  }
  kj::Promise<void> whenWriteDisconnected() override { return kj::NEVER_DONE; }
  void shutdownWrite() override {}

 private:
  std::string_view rest_;
  const size_t step_;
  std::string& heard_;
};

// Whatever an input asks for, the store must verify afterwards.
class ServedTarget : public EngineTarget {
 public:
  ~ServedTarget() noexcept override = default;

  void check(std::string_view input) final {
    Dispatcher dispatcher(database());
    Watchers watchers;
    ImpatientTimer timer;
    Monitor monitor(database(), dispatcher, wary_clock_, logger_, Database::Options().cache_bytes);
    ServiceParts parts{database(), dispatcher, watchers, timer, monitor};
    Handlers all = handlers::core_handlers();
    for (const ServiceModule& each : service_modules()) each.add_handlers(all);
    gateway::Gateway gateway(make_service(parts, all), database().memory_budget());
    http::Tickets tickets(timer);
    http::Site site{database(), gateway, io_.provider->getTimer(), monitor, tickets, dispatcher};
    auto served = serve(site, input).attach(kj::defer([&] { dispatcher.stop(); }));
    auto over = served.then([] {}).eagerlyEvaluate(nullptr);
    dispatcher.run(io_.waitScope);
    over.wait(io_.waitScope);
    EXPECT_THAT(damage(), ::testing::IsEmpty());
    drop_all();
  }

 protected:
  virtual kj::Promise<void> serve(http::Site& site, std::string_view input) = 0;

 private:
  kj::AsyncIoContext io_ = kj::setupAsyncIo();
  const BootClock boot_clock_{};
  const JumpFilteredClock wary_clock_{clock_, boot_clock_, [](std::string_view /*warning*/) {}};
  const Logger logger_{Logger::Level::kError};
};

class LineTarget : public ServedTarget {
  virtual kj::Promise<void> serve_line(gateway::Gateway& gateway, std::string_view line) = 0;

  kj::Promise<void> serve(http::Site& site, std::string_view input) final {
    kj::Promise<void> done = kj::READY_NOW;
    for (const std::string_view line : lines_of(input)) {
      done = done.then([this, &site, line] { return serve_line(site.gateway, line); });
    }
    return done;
  }
};

// On each line an operation, a space and a request; or `wait`, which lets an hour pass.
class CallsTarget final : public LineTarget {
  kj::Promise<void> serve_line(gateway::Gateway& gateway, std::string_view line) override {
    if (line == "wait") {
      clock_.advance(std::chrono::hours(1));
      sweep_all();
      return kj::READY_NOW;
    }
    const size_t space = std::min(line.find(' '), line.size());
    return gateway.call(Grant{.name = "desk"}, line.substr(0, space), line.substr(space))
        .then([](const gateway::Answer& answer) {
          expect_json(answer.json);
          EXPECT_NE(answer.failure, ErrorCode::kFailed) << answer.json;
          EXPECT_NE(answer.failure, ErrorCode::kDamaged) << answer.json;
        });
  }
};

// A message on each line, from a model that is confined to a prefix.
class McpTarget final : public LineTarget {
  kj::Promise<void> serve_line(gateway::Gateway& gateway, std::string_view line) override {
    return mcp::respond(gateway, caller_, line, {}).then([this, line](const mcp::Response& reply) {
      for (const std::string& name : context_names()) EXPECT_TRUE(covers("own", name)) << name;
      const bool is_json = !json::check(without_bom(line));
      const View message = is_json ? View(without_bom(line)) : View();
      if (reply.json.empty()) {
        for (const View each : messages_in(message))
          EXPECT_TRUE(is_json && (!each["id"] || !each["method"]));
        return;
      }
      ASSERT_NO_FATAL_FAILURE(expect_json(reply.json));
      EXPECT_THAT(reply.json, Not(HasSubstr("\n")));
      std::vector<std::string_view> ids;
      for (const View each : messages_in(message)) ids.push_back(each["id"].raw());
      for (const View answer : messages_in(View(reply.json))) {
        EXPECT_NE(answer["result"].is_object(), answer["error"].is_object()) << reply.json;
        EXPECT_NE(answer["error"]["code"].raw(), "-32603") << reply.json;
        EXPECT_TRUE(!answer["result"] || std::ranges::count(ids, answer["id"].raw()) > 0)
            << reply.json;
        EXPECT_THAT(answer["result"]["content"].raw(), Not(HasSubstr("internal error:")));
      }
    });
  }

  static std::vector<View> messages_in(View line) {
    return line.is_array() ? line.elements() : std::vector{line};
  }

  const mcp::Caller caller_{
      .grant = {.name = "mcp", .prefix = "own", .authority = Authority::kModel}};
};

// The bytes of one connection, in which the word TOKEN stands for a valid one.
class HttpTarget final : public ServedTarget {
 public:
  HttpTarget() {
    Grant grant{.name = "desk"};
    token_ = repository().access_tokens().create(grant);
  }

 private:
  kj::Promise<void> serve(http::Site& site, std::string_view input) override {
    constexpr std::string_view kWord = "TOKEN";
    sent_ = input;
    heard_.clear();
    for (size_t at = 0; (at = sent_.find(kWord, at)) != std::string::npos; at += token_.size()) {
      sent_.replace(at, kWord.size(), token_);
    }
    auto server = kj::heap<http::Server>(site, 1 * kj::HOURS);
    auto served = server->serve(kj::heap<ScriptedPeer>(sent_, heard_), door_, shares_);
    return served.attach(kj::mv(server))
        .catch_([](kj::Exception&& cause) {
          EXPECT_EQ(cause.getType(), kj::Exception::Type::DISCONNECTED)
              << cause.getDescription().cStr();
        })
        .then([this] { check_answers(); });
  }

  void check_answers() {
    const bool has_token = sent_.find(token_) != std::string::npos;
    EXPECT_TRUE(has_token || context_names().empty());
    EXPECT_EQ(heard_.empty(), sent_.find_first_not_of("\r\n") == std::string::npos);
    for (std::string_view rest = heard_; !rest.empty();) {
      const size_t head_end = rest.find("\r\n\r\n");
      ASSERT_NE(head_end, std::string_view::npos) << rest;
      const std::string head(rest.substr(0, head_end));
      rest.remove_prefix(head_end + 4);
      ASSERT_THAT(head, ::testing::ContainsRegex("^HTTP/1.1 ([124]..|503) [A-Z]")) << rest;
      if (head.starts_with("HTTP/1.1 100")) continue;
      if (head.find("text/event-stream") != std::string::npos) return;
      // Only an answer to HEAD has a length and no body.
      if (sent_.find("HEAD") != std::string::npos && (rest.empty() || rest.starts_with("HTTP/"))) {
        continue;
      }
      constexpr std::string_view kLength = "Content-Length: ";
      const size_t size = std::stoul(head.substr(head.find(kLength) + kLength.size()));
      ASSERT_LE(size, rest.size());
      if (head.find("application/json") != std::string::npos) expect_json(rest.substr(0, size));
      rest.remove_prefix(size);
      EXPECT_TRUE(rest.empty() || head.find("Connection: close") == std::string::npos) << rest;
    }
  }

  const http::ListenerRules door_{.needs_token = true, .hosts = {"localhost"}};
  http::ConnectionShares shares_{1};
  std::string token_;
  std::string sent_;
  std::string heard_;
};

}  // namespace

std::unique_ptr<Target> make_calls() { return std::make_unique<CallsTarget>(); }
std::unique_ptr<Target> make_http() { return std::make_unique<HttpTarget>(); }
std::unique_ptr<Target> make_mcp() { return std::make_unique<McpTarget>(); }

}  // namespace ctxvc::testing::fuzz
