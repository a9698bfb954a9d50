// Too many callers, and callers that never read.
#include <capnp/rpc-twoparty.h>
#include <sys/resource.h>

#include <list>

#include "rpc/client/client.h"
#include "tests/operating/operated.h"

namespace ctxvc::testing {
namespace {

// Keeps what a client sends, and never answers.
class Recorder final : public kj::AsyncIoStream {
 public:
  kj::Promise<size_t> tryRead(void*, size_t, size_t) override { return kj::NEVER_DONE; }
  kj::Promise<void> write(const void* start, size_t size) override {
    bytes.append(static_cast<const char*>(start), size);
    return kj::READY_NOW;
  }
  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override {
    for (const auto piece : pieces) bytes.append(piece.asChars().begin(), piece.size());
    return kj::READY_NOW;
  }
  kj::Promise<void> whenWriteDisconnected() override { return kj::NEVER_DONE; }
  void shutdownWrite() override {}

  std::string bytes;
};

auto export_calls(wire::Store::Client store, const char* context, size_t count) {
  std::vector<capnp::RemotePromise<wire::Outcome<wire::Transcript>>> calls;
  for (size_t i = 0; i < count; ++i) {
    auto request = store.exportMessagesRequest();
    request.setContext(context);
    calls.push_back(request.send());
  }
  return calls;
}

class Pressure : public Operated {
 protected:
  // The bytes of a connection that asks for `large` again and again.
  static std::string greedy_rpc(size_t calls) {
    auto io = kj::setupAsyncIo();
    Recorder recorder;
    capnp::TwoPartyClient client(recorder);
    const auto pending = export_calls(client.bootstrap().castAs<wire::Store>(), "large", calls);
    io.waitScope.poll();
    return recorder.bytes;
  }

  std::list<Peer> crowd(size_t count, const std::string& bytes = "") const {
    std::list<Peer> peers;
    for (size_t i = 0; i < count; ++i) peers.emplace_back(local()).send(bytes);
    return peers;
  }

  // Dropping flushes the log and rewrites table files, which takes new descriptors.
  static void expect_flushing(Peer& peer) {
    const auto call = [&](const char* operation, const char* body) {
      EXPECT_THAT(peer.ask(post_request(operation, body)), answers(200)) << operation;
    };
    call("set", R"({"context":"brief","key":"k","value":1})");
    call("drop", R"({"context":"brief"})");
    call("gc", "{}");
  }
};

TEST_F(Pressure, CallersCannotTakeTheStoresDescriptors) {
  daemon_wrapper = {"prlimit", "--nofile=256"};
  start_with("");
  EXPECT_THAT(daemon->err(), HasSubstr("the limit on open files allows"));
  append_large("large", 1, 1);
  Peer early = local();
  ASSERT_THAT(early.ask(get_request("/healthz")), answers(200));

  // None reads its answer, so each that is let in takes two descriptors.
  std::list<Peer> peers = crowd(300, post_request("show", R"({"context":"large"})"));
  for (int i = 0; i < 300; ++i) peers.emplace_back(remote());
  ASSERT_TRUE(eventually([&] { return peers.back().is_closed(); }));
  expect_flushing(early);
  EXPECT_THAT(daemon->err(), Not(HasSubstr("can't accept")));
  EXPECT_TRUE(eventually([&] { return run({"ping"}).err.find("too many connections") != -1UL; }));

  peers.clear();
  EXPECT_TRUE(eventually([&] { return run({"ping"}).exit == 0; }));
  EXPECT_GT(metric("ctxvc_connections_refused_total"), 400);
  expect_serving();
}

TEST_F(Pressure, WithNoDescriptorAtAllOldCallersGoOnAndNewOnesWait) {
  if (kSanitized) GTEST_SKIP() << "UBSan opens a pipe to learn whether a vptr can be read";
  const pid_t process = std::stoi(pid());
  Peer early = local();
  const std::string write = post_request("append", R"({"context":"c","role":"user","text":"x"})");
  ASSERT_THAT(early.ask(write), answers(200));
  rlimit usual{};
  ::prlimit(process, RLIMIT_NOFILE, nullptr, &usual);
  const rlimit none{3, usual.rlim_max};
  ASSERT_EQ(::prlimit(process, RLIMIT_NOFILE, &none, nullptr), 0);

  Peer late = local();
  late.send(write);
  ASSERT_TRUE(eventually([&] { return daemon->err().find("can't accept") != -1UL; }));
  EXPECT_THAT(early.ask(write), answers(200, R"("turn":2)"));
  ::prlimit(process, RLIMIT_NOFILE, &usual, nullptr);
  EXPECT_THAT(late.reply(), answers(200, R"("turn":3)"));
  expect_flushing(early);
}

TEST_F(Pressure, AThousandIdleConnectionsCostLittleAndStayUsable) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  if (files.rlim_max < 8192) GTEST_SKIP() << "the hard limit on open files is too low";
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);

  const std::list<Peer> silent = crowd(300);
  const std::list<Peer> rpc = crowd(350, greedy_rpc(1));
  std::list<Peer> http = crowd(350, get_request("/healthz"));
  for (Peer& peer : http) ASSERT_THAT(peer.reply(), answers(200));
  expect_serving();
  EXPECT_GE(metric("ctxvc_connections"), 1001);
  expect_peak_memory_under(100);
  for (Peer& peer : http) ASSERT_THAT(peer.ask(get_request("/healthz")), answers(200));
  stop_daemon();
  daemon.reset();
}

TEST_F(Pressure, RpcPeersThatNeverReadHoldLittleAndAreLetGo) {
  append_large("large", 1, 2);
  start_with("http_timeout: 1s");
  // Together they ask for 8 GiB.
  const std::list<Peer> peers = crowd(10, greedy_rpc(400));
  expect_serving();
  for (const Peer& peer : peers) EXPECT_TRUE(eventually([&] { return peer.is_closed(); }));
  EXPECT_TRUE(eventually([&] { return metric("ctxvc_connections") == 1; }));
  expect_peak_memory_under(300);
}

TEST_F(Pressure, APeerThatReadsGetsEveryAnswerBesideItsWatchesAndAStuckPeer) {
  append_large("large", 1, 1);
  const std::list<Peer> stuck = crowd(4, greedy_rpc(100));
  auto io = kj::setupAsyncIo();
  Client client(io, variables["CTXVC_ADDRESS"]);
  std::vector<capnp::RemotePromise<wire::Outcome<wire::Events>>> watches;
  for (int i = 0; i < 99; ++i) {
    auto request = client.store().watchRequest();
    request.setContext("large");
    request.setWait(30'000'000);
    watches.push_back(request.send());
  }
  for (auto& call : export_calls(client.store(), "large", 100)) {
    EXPECT_EQ(call.wait(io.waitScope).getOk().getMessages().size(), 1);
  }
  ok({"set", "large", "k", "v"});
  for (auto& watch : watches) EXPECT_EQ(watch.wait(io.waitScope).getOk().getEvents().size(), 1);
}

TEST_F(Pressure, HttpPeersThatNeverReadShareABoundedRoom) {
  append_large("large", 10, 4);
  start_with("http_timeout: 10m");
  const std::string request = post_request("show", R"({"context":"large"})");
  std::list<Peer> peers = crowd(30, request);  // Together they ask for 1,200 MiB.
  std::map<int, int> statuses;
  for (Peer& peer : peers) ++statuses[peer.reply(false).status];
  EXPECT_GT(statuses[200], 0);
  EXPECT_LE(statuses[200], 7);
  EXPECT_EQ(statuses[200] + statuses[503], 30);
  expect_serving();
  EXPECT_THAT(post("show", R"({"context":"large","page":""})"), answers(200));
  expect_peak_memory_under(1000);

  peers.clear();
  EXPECT_TRUE(eventually([&] { return local().ask(request).status == 200; }));
}

TEST_F(Pressure, UnreadAnswersOverHttpAndRpcCountAgainstOneBudget) {
  append_large("large", 1, 15);
  start_with("http_timeout: 10m");
  const std::string request = post_request("show", R"({"context":"large","page":""})");
  for (const std::string& each : {request, greedy_rpc(3)}) {
    std::list<Peer> peers = crowd(60, each);  // Together they ask for at least 900 MiB.
    if (each.starts_with("POST")) {
      for (Peer& peer : peers) peer.reply(false);
    }
    EXPECT_TRUE(eventually([&] { return post("show", R"({"context":"large"})").status == 503; }));
    EXPECT_LE(metric("ctxvc_memory_budget_bytes"), 400 << 20);
    expect_serving();
    peers.clear();
    EXPECT_TRUE(eventually([&] { return metric("ctxvc_memory_budget_bytes") == 0; }));
  }
  expect_peak_memory_under(900);
}

TEST_F(Pressure, AWriteWhoseAnswerHasNoRoomIsNotSaidToHaveFailed) {
  append_large("large", 1, 15);
  start_with("http_timeout: 10m\nmemory_budget: 128MiB");
  std::list<Peer> peers;
  const std::string request = post_request("show", R"({"context":"large"})");
  do peers.emplace_back(local()).send(request);
  while (peers.back().reply(false).status == 200);
  EXPECT_THAT(run({"show", "large"}), exits(5, "memory_budget"));
  const std::string write = R"({"context":"large","request_id":"r","set":{"k":{"value":1}},)"
                            R"("render":{"budget":10000000,"no_recall":true}})";
  EXPECT_THAT(post("commit", write), answers(503, "outcome_unknown"));
  peers.clear();
  EXPECT_TRUE(eventually([&] { return post("commit", write).status == 200; }));
  EXPECT_THAT(post("log", R"({"context":"large","limit":1})"), answers(200, R"("turn":1)"));
}

}  // namespace
}  // namespace ctxvc::testing
