// Goes past each limit in docs/limits.md, with the daemon's memory capped. The harness gives up
// on any answer after a minute.
#include "base/limits.h"

#include <functional>

#include "base/json.h"
#include "tests/operating/operated.h"

namespace ctxvc::testing {
namespace {

using limits::kMiB;

// `count` copies, in each of which `#` is the copy's number.
std::string many(size_t count, std::string_view pattern, std::string_view between = ",") {
  const size_t mark = pattern.find('#');
  std::string all;
  for (size_t i = 0; i < count; ++i) {
    all.append(i == 0 ? "" : between).append(pattern.substr(0, mark));
    if (mark != std::string_view::npos)
      all.append(std::to_string(i)).append(pattern.substr(mark + 1));
  }
  return all;
}

std::string text_of(size_t bytes) { return '"' + std::string(bytes, 'x') + '"'; }
std::string nested(size_t levels) { return std::string(levels, '[') + std::string(levels, ']'); }

struct Row {
  std::string operation;
  std::string members;  // `@` stands for the excess.
  std::string words;    // Of the refusal.
};

class Limits : public Operated {
 protected:
  void SetUp() override {
    // It counts what is mapped and never touched too, such as the threads' stacks.
    if (!kSanitized) daemon_wrapper = {"prlimit", fmt::format("--data={}", 1536 * kMiB)};
    Operated::SetUp();
    head_ = ok({"set", "c", "k", "v"})["commit"];
  }

  void TearDown() override {
    EXPECT_EQ(ok({"show", "c"})["commit"], head_);
    expect_serving();
    Operated::TearDown();
  }

  void expect_refusals(const std::string& excess, const std::vector<Row>& rows) {
    for (auto [operation, members, words] : rows) {
      SCOPED_TRACE(fmt::format("{} {}", operation, members));
      if (!members.starts_with(R"("context")")) members.insert(0, R"("context":"c",)");
      members.replace(members.find('@'), 1, excess);
      EXPECT_THAT(post(operation, "{" + members + "}"), answers(400, words));
      expect_serving();
    }
  }

  // Makes a call for each number, on one connection.
  void repeat(size_t count, const std::string& operation, const std::string& members) const {
    Peer peer = local();
    for (size_t i = 0; i < count; ++i) {
      std::string body = "{" + members + "}";
      for (size_t at; (at = body.find('#')) != std::string::npos;)
        body.replace(at, 1, std::to_string(i));
      ASSERT_THAT(peer.ask(post_request(operation, body)), answers(200)) << body;
    }
  }

 private:
  std::string head_;
};

TEST_F(Limits, OnValues) {
  const auto everywhere = [](const std::string& words) {
    return std::vector<Row>{{"commit", R"("append":[{"content":@}])", words},
                            {"set", R"("key":"k","value":@)", words},
                            {"set", R"("key":"k","value":1,"span":@)", words},
                            {"set", R"("key":"k","value":1,"metadata":@)", words},
                            {"note", R"("note":@)", words},
                            {"import", R"("context":"i","messages":[{"content":@}])", words}};
  };
  expect_refusals(text_of(16 * kMiB), everywhere("limit of 16 MiB"));
  expect_refusals(text_of(16 * kMiB + 1),
                  {{"set", R"("key":"k","value":1,"message":@)", "limit of 16 MiB"}});
  expect_refusals(nested(513), everywhere("512"));
  expect_refusals(nested(1'000'000), everywhere("512"));
}

TEST_F(Limits, OnNames) {
  expect_refusals(text_of(4097), {{"set", R"("context":@,"key":"k","value":1)", "4096"},
                                  {"set", R"("key":@,"value":1)", "4096"},
                                  {"set", R"("key":"k","value":1,"source":@)", "4096"},
                                  {"set", R"("key":"k","value":1,"author":@)", "4096"},
                                  {"set", R"("key":"k","value":1,"request_id":@)", "4096"},
                                  {"branch", R"("name":@)", "4096"},
                                  {"tag", R"("name":@)", "4096"},
                                  {"search", R"("text":@)", "4096"}});
}

TEST_F(Limits, OnNumbers) {
  const std::vector<std::pair<std::string, Row>> table = {
      {many(1'000'001, "{}"), {"commit", R"("append":[@])", "1000000"}},
      {many(100'001, R"("k")"), {"set", R"("key":"d","value":1,"derived_from":[@])", "100000"}},
      {many(10'001, "{}"), {"import", R"("messages":[@])", "10000"}},
      {"365001d", {"set", R"("key":"k","value":1,"ttl":"@")", "1,000 years"}},
      {"365001d", {"expire", R"("ttl":"@")", "1,000 years"}},
      {"365001d", {"forget", R"("key":"k","after":"@")", "1,000 years"}},
      {"ab", {"forget", R"("text":"@")", "at least 3 bytes"}},
      {many(65, "w#", " "), {"search", R"("text":"@")", "64 words"}},
      {"1001", {"search", R"("text":"v","limit":@)", "1000 hits"}}};
  for (const auto& [excess, row] : table) expect_refusals(excess, {row});
}

TEST_F(Limits, OnPolicies) {
  std::string aliases = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  std::string patterns = "fields:\n session:\n";
  for (int i = 0; i < 513; ++i) patterns += fmt::format("  f{0}: {{pattern: p{0}}}\n", i);
  const std::vector<std::pair<std::string, std::string>> table = {
      {"# " + std::string(kMiB, 'x'), "limit of 1 MiB"},
      {"fields: " + nested(65), "64 levels"},
      {"fields: " + nested(100'000), "64 levels"},
      {aliases, "200,000 parts"},
      {"tasks: {t: {states: {" + many(1001, "s#: ") + "}}}", "1000 states"},
      {patterns, "limit of 64 MiB"},
      {R"(fields: {session: {a: {pattern: '\pL{1000}'}}})", "limit of 4 MiB"},
      {"kinds: {k: {factor: 0.9999999999999999, retire_below: 1e-300}}", "10^12 turns"}};
  for (const auto& [policy, words] : table) {
    expect_refusals(json::quote(policy), {{"policy/set", R"("policy":@)", words}});
  }
}

TEST_F(Limits, OnWhatBuildsUp) {
  repeat(33, "set", R"("context":"parent#","key":"k","value":1)");
  repeat(32, "inherit", R"("context":"child","from":"parent#")");
  expect_refusals("parent32", {{"inherit", R"("context":"child","from":"@")", "32"}});

  ok({"commit", "f"}, R"({"set":{)" + many(1001, R"("k#":{"value":1})") + "}}");
  repeat(1000, "forget", R"("context":"f","key":"k#")");
  expect_refusals("k1000", {{"forget", R"("context":"f","key":"@")", "1000 erasures"}});
  EXPECT_THAT(run({"forget", "f", "k1000", "--now"}), exits(0));
}

TEST_F(Limits, AllowThousandsOfMergeBases) {
  ok({"set", "m", "k", "v"});
  // Both sides merge the same 2,025 branches, in groups, which keeps each merge short.
  const int groups = kSanitized ? 5 : 45;
  for (int group = 0; group < groups; ++group) {
    const std::string base = fmt::format("base{}-#", group);
    repeat(45, "branch", fmt::format(R"("context":"m","name":"{}")", base));
    repeat(45, "set", fmt::format(R"("context":"m","branch":"{0}","key":"{0}","value":1)", base));
    for (const char* side : {"left", "right"}) {
      repeat(1, "branch", fmt::format(R"("context":"m","name":"{}{}")", side, group));
      repeat(45, "merge",
             fmt::format(R"("context":"m","branch":"{}{}","rev":"{}")", side, group, base));
    }
  }
  for (const char* side : {"left", "right"}) {
    ok({"branch", "m", side});
    repeat(groups, "merge", fmt::format(R"("context":"m","branch":"{0}","rev":"{0}#")", side));
  }
  ok({"set", "m", "base0-0", "changed", "-b", "right"});
  ok({"merge", "m", "right", "-b", "left"});
  EXPECT_EQ(run({"get", "m", "base0-0", "left"}).out, "changed\n");
  EXPECT_EQ(run({"get", "m", "base4-44", "left"}).out, "1\n");
}

TEST_F(Limits, OnTheCommandsInput) {
  const auto input = [](std::string_view start, size_t mebibytes, std::string_view end) {
    return fmt::format(R"({{ printf '{}'; head -c {}M /dev/zero | tr '\0' x; echo '{}'; }} | )",
                       start, mebibytes, end);
  };
  const std::string message = R"({"messages":[{"role":"user","content":")";
  const std::vector<std::pair<std::string, std::string>> table = {
      {input(R"({"append":[{"content":")", 61, R"("}]})") + "ctxvc commit c", "60 MiB"},
      {input(message, 17, R"("}]})") + "ctxvc import /dev/stdin --context i", "16 MiB"},
      {input(message, 257, R"("}]})") + "ctxvc import /dev/stdin --context i", "256 MiB"},
      {input(R"({"method":")", 60, R"("})") + "ctxvc mcp", "59 MiB"}};
  for (const auto& [script, words] : table) {
    const Result result = shell((kSanitized ? "" : "ulimit -d 1048576; ") + script);
    EXPECT_THAT(result.out + result.err, HasSubstr(words));
    expect_serving();
  }
}

TEST_F(Limits, OnHttp) {
  const auto head = [](const std::string& header) {
    return "POST /v1/commit HTTP/1.1\r\nHost: localhost\r\n" + header + "\r\n\r\n";
  };
  EXPECT_THAT(local().ask(head("X: " + text_of(64 * 1024))), answers(431, "64 KiB"));
  EXPECT_THAT(local().ask(head("Content-Length: 62914561")), answers(413, "60 MiB"));
  {
    const std::string unfinished = head("Content-Length: 62914560") + std::string(59 * kMiB, ' ');
    std::vector<Peer> holders;
    for (int i = 0; i < 2; ++i) holders.emplace_back(local()).send(unfinished);
    EXPECT_THAT(local().ask(unfinished), answers(503, "try again later"));
    expect_serving();
  }
  append_large("large", 10, 15);
  expect_refusals("large", {{"show", R"("context":"@")", "over 128 MiB"}});
}

TEST_F(Limits, OnRpcRequestsAndConnections) {
  Peer peer = local();
  peer.send(std::string("\0\0\0\0\0\0\0\x10", 8));  // Announces a message of 2 GiB.
  EXPECT_THAT(peer.rest(), HasSubstr("too large"));

  start_with("max_connections: 1");
  {
    std::optional<Peer> holder;
    ASSERT_TRUE(eventually(
        [&] { return holder.emplace(local()).ask(get_request("/healthz")).status == 200; }));
    EXPECT_THAT(run({"set", "c", "k", "w"}), exits(5, "too many connections"));
    EXPECT_THAT(post("ping", ""), answers(503, "try again later"));
  }
  start_with("");
}

TEST_F(Limits, OnPages) {
  const auto first_page = [&](const char* operation, const std::string& members, const char* list) {
    const Reply reply = post(operation, "{" + members + R"(,"page":""})");
    EXPECT_TRUE(reply.json()["next"]) << operation << reply;
    return reply.json()[list].elements().size() + reply.json()[list].members().size();
  };
  ASSERT_THAT(post("import", R"({"context":"long","messages":[)" + many(10'000, "{}") + "]}"),
              answers(200));
  ok({"commit", "long"}, R"({"set":{)" + many(4097, R"("k#":{"value":1})") + "}}");
  EXPECT_EQ(first_page("log", R"("context":"long")", "commits"), 1000);
  EXPECT_EQ(first_page("log", R"("context":"long","key":"none")", "commits"), 0);
  EXPECT_EQ(first_page("blame", R"("context":"long")", "facts"), 4096);
  EXPECT_EQ(
      post("watch", R"({"context":"long","since":"main~300"})").json()["events"].elements().size(),
      256);

  repeat(1001, "set", R"("context":"t/#","key":"k","value":1)");
  EXPECT_EQ(first_page("ls", R"("prefix":"t")", "contexts"), 1000);
  EXPECT_EQ(first_page("du", R"("prefix":"t")", "contexts"), 1000);
  EXPECT_THAT(run({"du", "t"}).out, HasSubstr("in 1001 contexts"));
  append_large("large", 5, 1);
  EXPECT_EQ(first_page("show", R"("context":"large")", "messages"), 4);
}

}  // namespace
}  // namespace ctxvc::testing
