#include <random>

#include "base/error.h"
#include "tests/http/peer.h"

namespace ctxvc::testing {
namespace {

// Runs on the Unix socket, and on TCP with a token.
class Connection : public Http, public ::testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    Http::SetUp();
    if (GetParam()) credentials = bearer(token_for("{}"));
  }

  Peer connect() const { return GetParam() ? remote() : local(); }
  std::string request(std::string_view operation, std::string_view body) const {
    return post_request(operation, body, credentials);
  }
  // A commit, up to the end of its headers.
  std::string head(std::string_view headers) const {
    return fmt::format("POST /v1/commit HTTP/1.1\r\nHost: localhost\r\n{}{}\r\n\r\n", credentials,
                       headers);
  }
  void expect_last(Peer& peer, int status, const std::string& part) const {
    const Reply reply = peer.reply();
    EXPECT_THAT(reply, answers(status, part));
    EXPECT_THAT(reply.head, HasSubstr("Connection: close"));
    EXPECT_EQ(peer.rest(), "");
  }
  bool serves() const { return connect().ask(request("ping", "")).status == 200; }

  std::string credentials;
  const std::string commit =
      fmt::format(R"({{"context":"c","append":[{{"content":"{}"}}]}})", kPrivate);
};

INSTANTIATE_TEST_SUITE_P(Http, Connection, ::testing::Bool(),
                         [](const auto& each) { return each.param ? "Tcp" : "Unix"; });

TEST_P(Connection, AMalformedRequestGetsItsReasonAndTheLastWord) {
  const std::string secret(kPrivate);
  const std::string chunked = head("Transfer-Encoding: chunked");
  const std::vector<std::tuple<std::string, int, std::string>> cases = {
      {secret + "\r\n\r\n", 400, "first line"},
      {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400, "first line"},
      {secret + " / HTTP/1.1\r\n\r\n", 400, "not valid HTTP"},
      {head(secret), 400, "not valid HTTP"},
      {"GET /healthz HTTP/1.1\r\nHostname: localhost\r\n\r\n", 400, "one Host"},
      {"GET http://localhost/healthz HTTP/1.1\r\n\r\n", 400, "one Host"},
      {head("Host: localhost"), 400, "one Host"},
      {head("hOST : " + secret), 400, "one Host"},
      {"GET /healthz HTTP/1.1\r\nHost:\r\nHost: localhost\r\n\r\n", 400, "one Host"},
      {"GET /healthz HTTP/1.0\nHost: localhost\nHost: localhost\n\n", 400, "one Host"},
      {"GET /healthz HTTP/1.1\r\nHost: localhost:1, " + secret + "\r\n\r\n", 400, "one Host"},
      {get_request("http:///healthz"), 400, "must have a host"},
      {get_request("http://localhost:1@" + secret + "/healthz"), 400, "no user's name"},
      {head(secret + std::string(": a\0b", 5)), 400, "NUL"},
      {head(secret + ": " + std::string(70'000, 'x')), 431, "64 KiB"},
      {head("Content-Length: " + secret), 400, "Content-Length"},
      {head("Content-Length: -1"), 400, "Content-Length"},
      {head("Content-Length: 2\r\nContent-Length: 3") + "{} ", 400, "Content-Length"},
      {head("Content-Length: 2\r\nTransfer-Encoding: chunked") + "{}", 400, "not both"},
      {head("Transfer-Encoding: " + secret), 400, "chunks"},
      {head("Content-Length: 2\r\nContent-Encoding: gzip") + "{}", 400, "Content-Encoding"},
      {head("Content-Length: 62914561"), 413, "60 MiB"},
      {head("Content-Length: 18446744073709551618") + "{}", 413, "60 MiB"},
      {chunked + "10000000000000002\r\n{}\r\n0\r\n\r\n", 413, "60 MiB"},
      {chunked + "1\r\n{\r\n3c00000\r\n", 413, "60 MiB"},
      {chunked + secret + "\r\n", 400, "hexadecimal"},
      {chunked + "1\r\n" + secret + "\r\n", 400, "longer than its size"},
      {chunked + "2\n{}\n0\n\n", 400, "CRLF"},
      {chunked + std::string(20'000, '0'), 400, "short"}};
  for (const auto& [bytes, status, part] : cases) {
    SCOPED_TRACE(bytes.substr(0, 250));
    Peer peer = connect();
    peer.send(bytes);
    expect_last(peer, status, part);
  }
  EXPECT_TRUE(serves());
}

TEST_P(Connection, ARequestCutAtAnyByteWritesNothing) {
  const std::string chunks = head("Transfer-Encoding: chunked") +
                             fmt::format("{:x}\r\n{}\r\n0\r\n\r\n", commit.size(), commit);
  for (const std::string& whole : {request("commit", commit), chunks}) {
    for (size_t size = 1; size < whole.size(); ++size) {
      Peer peer = connect();
      peer.send(whole.substr(0, size));
      peer.stop_sending();
      expect_last(peer, 400, "too early");
    }
  }
  EXPECT_THAT(run({"show", "c"}), exits(4));
}

TEST_P(Connection, BrokenConnectionsAndDamagedRequestsEndNoListener) {
  std::mt19937 random(7);
  for (int i = 0; i < 300; ++i) {
    std::string bytes = request("commit", commit);
    for (int damage = 0; damage < i % 4; ++damage)
      bytes[1 + random() % (bytes.size() - 1)] = static_cast<char>(random());
    const Peer peer = connect();
    if (i % 5 != 0) peer.send(bytes);
    peer.abort();
  }
  connect().send(request("commit", std::string(4 << 20, ' ') + commit));
  EXPECT_TRUE(serves());
}

TEST_P(Connection, AnAnswerBeforeTheBodyStillReachesAPeerThatSendsItAll) {
  Peer peer = connect();
  EXPECT_TRUE(peer.send(post_request(
      "commit", request("commit", commit) + std::string(2 << 20, ' '), bearer("wrong"))));
  expect_last(peer, 401, "token");
  EXPECT_THAT(run({"show", "c"}), exits(4));
}

TEST_P(Connection, ChunksContinueAndPipeliningShareAConnection) {
  Peer peer = connect();
  std::string chunks;
  for (const char c : commit) chunks += fmt::format("1;note\r\n{}\r\n", c);
  EXPECT_THAT(peer.ask(head("Transfer-Encoding: Chunked\r\nExpect: 100-continue")), answers(100));
  EXPECT_THAT(peer.ask(chunks + "0\r\nTrailer: x\r\n\r\n"), answers(200));
  std::string batch;
  for (int i = 0; i < 100; ++i) {
    batch += request("append", fmt::format(R"({{"context":"c","role":"user","text":"{}"}})", i)) +
             "\r\n";
  }
  peer.send(batch);
  peer.stop_sending();
  for (int i = 1; i <= 100; ++i)
    EXPECT_THAT(peer.reply(), answers(200, fmt::format(R"("turn":{},)", i)));
  EXPECT_EQ(peer.rest(), "");
}

TEST_P(Connection, HeadHasNoBodyAndOldPeersGetTheirClose) {
  Peer peer = connect();
  peer.send("HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_THAT(peer.reply(false).head, HasSubstr("Content-Length: 16"));
  peer.send(get_request("/healthz", "Connection: Close\r\n"));
  expect_last(peer, 200, "ok");
  for (const char* old :
       {"GET /healthz HTTP/1.0\r\n\r\n", "GET /healthz HTTP/1.0\nAccept: */*\n\n"}) {
    Peer other = connect();
    other.send(old);
    expect_last(other, 200, "ok");
  }
}

TEST_P(Connection, ATargetMayBeAWholeUrl) {
  Peer peer = connect();
  for (const char* url : {"http://localhost/healthz", "HTTPS://[::1]:7/healthz?a=http://b/"})
    EXPECT_THAT(peer.ask(get_request(url)), answers(200, "ok")) << url;
  for (const char* url : {"http://localhost", "http://localhost:7?a=/healthz"})
    EXPECT_THAT(peer.ask(get_request(url)), answers(200, "<!doctype html>")) << url;
  EXPECT_THAT(peer.ask(get_request("http://localhost/v1/watch?context=c", credentials)).head,
              HasSubstr("text/event-stream"));
}

TEST_P(Connection, ASlowPeerIsLetGo) {
  start_with("http_timeout: 300ms");
  for (const std::string& start : {std::string("POST /v1/com"), head("Content-Length: 9") + "{",
                                   head("Transfer-Encoding: chunked") + "1"}) {
    Peer peer = connect();
    peer.send(start);
    expect_last(peer, 408, "too long");
  }
  Peer dripping = connect();
  dripping.send(head("Transfer-Encoding: chunked"));
  EXPECT_TRUE(eventually([&] { return !dripping.send("1\r\n \r\n") || dripping.is_closed(); }));
  EXPECT_THAT(dripping.reply(), answers(408));
}

TEST_P(Connection, PastTheLimitPeersRetryLaterUntilOneThatDoesNotReadIsLetGo) {
  for (int i = 0; i < 2; ++i)
    ok({"commit", "c"}, R"({"append":[{"content":")" + std::string(10 << 20, 'x') + "\"}]}");
  start_with("max_connections: 1\nhttp_timeout: 2s");
  std::optional<Peer> stuck;
  ASSERT_TRUE(eventually([&] {
    stuck.emplace(connect()).send(request("show", R"({"context":"c"})"));
    return stuck->reply(false).status == 200;
  }));
  const Reply refused = connect().ask(request("ping", ""));
  EXPECT_THAT(refused, answers(503, "try again later"));
  EXPECT_THAT(refused.head, HasSubstr("Retry-After"));
  EXPECT_TRUE(eventually([&] { return serves(); }));
  EXPECT_LT(stuck->rest().size(), 20 << 20);
}

TEST_F(Http, OneTokenCannotTakeEveryConnectionOrTransfer) {
  start_with("max_connections: 16");
  const std::string greedy = token_for(R"({"prefix":"a"})");
  const std::string modest = token_for(R"({"prefix":"b"})");
  ok({"commit", "b/1"}, R"({"append":[{"content":"hi"}]})");
  const auto upload = [&](Peer& peer, const std::string& token, std::string_view context) {
    const auto body = fmt::format(R"({{"context":"{}","data":"AAAA","more":true}})", context);
    return peer.ask(post_request("unbundle", body, bearer(token)));
  };

  std::vector<Peer> held;
  for (int i = 0; i < 12; ++i) {
    held.push_back(remote());
    ASSERT_THAT(upload(held.back(), greedy, "a/1"), answers(200));
  }
  EXPECT_THAT(upload(held.back(), greedy, "a/1"), answers(503, "too many bundles"));
  for (int i = 0; i < 20; ++i) {
    held.push_back(remote());
    const Reply refused = held.back().ask(get_request("/v1/watch?prefix=a", bearer(greedy)));
    ASSERT_THAT(refused, answers(503, "its share"));
    EXPECT_THAT(refused.head, HasSubstr("Retry-After"));
  }
  Peer other = remote();
  EXPECT_THAT(upload(other, modest, "b/2"), answers(200));
  EXPECT_THAT(other.ask(post_request("bundle", R"({"context":"b/1"})", bearer(modest))),
              answers(200));

  held.clear();
  EXPECT_TRUE(eventually([&] { return post_as(greedy, "ping", "").status == 200; }));
}

class Events : public Http {
 protected:
  static Peer watching(Peer peer, const std::string& request) {
    const Reply reply = peer.ask(request);
    EXPECT_THAT(reply.head, HasSubstr("text/event-stream")) << reply;
    peer.until("\n\n");
    return peer;
  }
  void write(const std::string& message) const {
    ok({"append", "a b", "user", "x", "-m", message});
  }

  const std::string target = "/v1/watch?context=a%20b";
};

TEST_F(Events, ResumeAfterARestartAndMissNothing) {
  Peer peer = watching(local(), get_request(target));
  write("first\n\nevent: forged");
  EXPECT_THAT(peer.until("\nid: "), HasSubstr(R"("message":"first\n\nevent: forged")"));
  std::string id = peer.until("\n");
  id.pop_back();
  start_with("");
  write("second");
  write("third");
  Peer again = local();
  again.send(post_request("watch", R"({"context":"a b"})",
                          "Accept: text/event-stream\r\nLast-Event-ID: " + id + "\r\n"));
  const std::string frames = again.until("third");
  EXPECT_THAT(frames, AllOf(HasSubstr("event: commit\ndata: {"), HasSubstr("second"),
                            Not(HasSubstr("first"))));
  ok({"drop", "a b"});
  EXPECT_THAT(again.until("dropped"), ::testing::EndsWith("event: dropped"));
}

TEST_F(Events, HoldNoneOfUnicodesLineBreaks) {
  Peer peer = watching(local(), get_request(target));
  write("a\u2028b\u2029c\u0085d é");
  EXPECT_THAT(peer.until("\nid: "), HasSubstr(R"("message":"a\u2028b\u2029c\u0085d é")"));
}

TEST_F(Events, AMistakeGetsItsStatus) {
  write("first");
  EXPECT_THAT(local().ask(get_request("/v1/watch")), answers(400));
  EXPECT_THAT(local().ask(get_request("/v1/watch?context=%zqprivate")),
              answers(400, "percent-encode"));
  EXPECT_THAT(local().ask(get_request(target + "&since=none")), answers(404));
  EXPECT_THAT(local().ask(get_request(target, "Last-Event-ID: zqprivate\r\n")), answers(400));
}

TEST_F(Events, ARevokedTokenSeesNothingMore) {
  write("first");
  const Result made = ok({"token", "create"});
  Peer poller = remote();
  poller.send(post_request("watch", R"({"context":"a b","wait":"30s"})", bearer(made["token"])));
  Peer peer = watching(remote(), get_request(target, bearer(made["token"])));
  ok({"token", "revoke", made["id"]});
  write("second");
  EXPECT_THAT(peer.rest(), AllOf(HasSubstr("event: error"), Not(HasSubstr("second")),
                                 ::testing::EndsWith("0\r\n\r\n")));
  EXPECT_THAT(poller.reply().body, HasSubstr("revoked"));
}

TEST_F(Events, AWatcherThatDoesNotReadHoldsUpNobodyAndIsLetGo) {
  start_with("http_timeout: 1s");
  const Peer stuck = watching(local(), get_request(target));
  const std::string large =
      R"({"context":"a b","append":[{}],"message":")" + std::string(200'000, 'm') + "\"}";
  for (int i = 0; i < 10; ++i) EXPECT_THAT(post("commit", large), answers(200));
  EXPECT_TRUE(eventually([&] { return stuck.is_closed(); }));
}

TEST_F(Events, AWatcherThatLeavesFreesItsPlace) {
  const std::string token = token_for("{}");
  start_with("max_connections: 1");
  watching(remote(), "GET " + target + " HTTP/1.0\r\n" + bearer(token) + "\r\n");
  EXPECT_TRUE(eventually([&] { return remote().ask(get_request("/healthz")).status == 200; }));
}

}  // namespace
}  // namespace ctxvc::testing
