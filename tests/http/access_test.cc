#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "tests/e2e/store_files.h"
#include "tests/http/peer.h"

namespace ctxvc::testing {
namespace {

using Access = Http;

struct Rule {
  std::string operation;
  std::string members;
  // The tokens that may: `u`ser, `a`pi, `m`odel, `w`eb, `r`ead-only, `n`o-main, with the context's
  // `p`refix, or with an`o`ther prefix.
  std::string allowed;
};

std::vector<Rule> rules() {
  const std::string context = R"("context":"t1/c")";
  const auto with = [&](const std::string& more) { return context + "," + more; };
  std::vector<Rule> all = {{"ping", "", "uamwrnpo"},
                           {"gc", "", "ua"},
                           {"retain", R"("prefix":"t1","drop_idle":"1d","dry_run":true)", ""},
                           {"verify", "", "uamwrn"},
                           {"status", "", "uamwrn"},
                           {"du", R"("prefix":"t1/c")", "uamwrnp"},
                           {"branch", with(R"("name":"b")"), "uamwnp"},
                           {"branch", with(R"("name":"b","delete":true)"), "uamwnp"},
                           {"branch", with(R"("name":"main~1")"), "uap"},
                           {"branch", with(R"("name":"main@Turn:1")"), "uap"},
                           {"branch", with(R"("name":")" + std::string(64, 'a') + "\""), "uap"},
                           {"note", with(R"("note":1)"), "uamwp"},
                           {"embed", context, "uamwp"},
                           {"find_facts", R"("prefix":"t1/c")", "uamwrnp"},
                           {"import", context, "uamwp"},
                           {"forget", with(R"("key":"k")"), "uamwp"},
                           {"forget", with(R"("key":"k","now":true)"), "uap"},
                           {"forget", with(R"("key":"k","after":"0s")"), "uap"},
                           {"forget", R"("prefix":"t1","key":"k")", "uamwp"},
                           {"forget", R"("key":"k")", "uamw"},
                           {"forget", with(R"("all":true)"), "uap"},
                           {"forget", R"("subject":"s")", "uapo"},
                           {"forget", R"("subject":"s","prefix":"t1")", "uap"},
                           {"forget", R"("text":"secret","everywhere":true)", "uapo"},
                           {"restore", R"("certificate":"00")", "uapo"},
                           {"restore", R"("prefix":"t1","key":"k")", "uap"},
                           {"export", R"("subject":"s","prefix":"t1/c")", "uamwrnp"},
                           {"export", "", "uamwrn"},
                           {"audit", R"("prefix":"t1/c")", "uamwrnp"},
                           {"audit", "", "uamwrn"},
                           {"drop", R"("prefix":"t1","dry_run":true)", "uap"},
                           {"label", with(R"("subject":"s")"), "uap"},
                           {"label", R"("prefix":"t1","subject":"s")", "uap"},
                           {"certificate/list", "", "uamwrnpo"},
                           {"certificate/verify", "", "uamwrnpo"},
                           {"certificate/key", "", "uamwrnpo"},
                           {"ls", R"("prefix":"t1/c")", "uamwrnp"},
                           {"tag", with(R"("name":"v")"), "uap"},
                           {"tag", with(R"("name":"v","delete":true)"), "uap"},
                           {"restore", with(R"("branch":"b")"), "uap"},
                           {"expire", context, "uap"},
                           {"drop", context, "uap"},
                           {"inventory", context, "uamwrnp"},
                           {"bundle", context, "uamwrnp"},
                           {"unbundle", context, "up"},
                           {"inherit", with(R"("from":"t10")"), "ua"}};
  all.push_back({"backup", "", ""});
  for (const char* name : {"stop", "token/create", "token/list", "token/revoke", "ui"})
    all.push_back({name, "", ""});
  for (const char* name :
       {"show",   "get",         "log",      "diff",        "export",    "watch",
        "verify", "policy/show", "validate", "review",      "audit",     "render",
        "why",    "blame",       "search",   "recall",      "health",    "digest",
        "branch", "tag",         "note",     "attachments", "attachment"}) {
    all.push_back({name, context, "uamwrnp"});
  }
  const auto on_a_branch = [&](const std::string& name, const std::string& members,
                               const std::string& allowed) {
    all.push_back({name, members, allowed});
    all.push_back({name, members + R"(,"branch":"main")", allowed});
    all.push_back({name, members + R"(,"branch":"b")", allowed + "n"});
    all.push_back({name, members + R"(,"branch":"b","force":true)", "unp"});
  };
  for (const char* name : {"commit", "set", "unset", "append", "merge", "deprecate", "attach"})
    on_a_branch(name, context, "uamwp");
  for (const char* name : {"revert", "rollback", "policy/set"}) on_a_branch(name, context, "uap");
  all.push_back({"feedback", with(R"("kind":"success")"), "uamwp"});
  all.push_back({"rollout", with(R"("from":"t1")"), "uamwrnp"});
  all.push_back({"rollout", with(R"("from":"t10")"), "uamwrn"});
  all.push_back({"rollout", context, "uamwrn"});
  on_a_branch("rollout", with(R"("from":"t1","action":"promote")"), "uap");
  on_a_branch("inherit", with(R"("from":"t1")"), "uap");
  on_a_branch("merge", with(R"("strategy":"ours")"), "uap");
  on_a_branch("merge", with(R"("strategy":"theirs")"), "uap");
  on_a_branch("merge", with(R"("strategy":"rules")"), "uamwp");
  on_a_branch("refresh", context, "uamwp");
  on_a_branch("resolve", context, "up");
  for (const char* name : {"checkpoint/get", "checkpoint/list"})
    all.push_back({name, context, "uamwrnp"});
  for (const char* name : {"checkpoint/put", "checkpoint/write"}) on_a_branch(name, context, "uap");
  all.push_back({"checkpoint/copy", with(R"("target":"t1/copy")"), "uap"});
  all.push_back({"checkpoint/copy", with(R"("target":"t10")"), "ua"});
  all.push_back({"checkpoint/remove", context, "uap"});
  for (const char* name : {"call/begin", "call/end"}) on_a_branch(name, context, "uamwp");
  all.push_back({"call/begin", with(R"("format":"openai","provider":"p","inherit":"t10")"), "ua"});
  all.push_back({"proxy", "", ""});
  all.push_back({"affected", context, "uamwrnp"});
  all.push_back({"replay", context, "uamwnp"});
  all.push_back({"replay", with(R"("dry_run":true)"), "uamwrnp"});
  all.push_back({"replay", with(R"("knowledge":"t10")"), "uamwn"});
  return all;
}

TEST_F(Access, EveryScopeAgainstEveryOperation) {
  const std::map<char, std::string> tokens = {{'u', token_for("{}")},
                                              {'a', token_for(R"({"authority":"api"})")},
                                              {'m', token_for(R"({"authority":"model"})")},
                                              {'w', token_for(R"({"authority":"web"})")},
                                              {'r', token_for(R"({"read_only":true})")},
                                              {'n', token_for(R"({"no_main":true})")},
                                              {'p', token_for(R"({"prefix":"t1"})")},
                                              {'o', token_for(R"({"prefix":"t"})")}};
  Words unclassified = operations();
  for (const Rule& rule : rules()) {
    std::erase(unclassified, rule.operation);
    const std::string body = "{" + rule.members + "}";
    SCOPED_TRACE(rule.operation + " " + body);
    EXPECT_THAT(remote().ask(post_request(rule.operation, body)), answers(401));
    for (const auto& [letter, token] : tokens) {
      const Reply reply = post_as(token, rule.operation, body);
      EXPECT_EQ(reply.status != 403, rule.allowed.find(letter) != std::string::npos)
          << letter << ": " << reply;
      EXPECT_THAT(reply.body, Not(HasSubstr("no such field")));
    }
  }
  EXPECT_THAT(unclassified, IsEmpty());
}

TEST_F(Access, APrefixIsWholeSegmentsAndNeverAPath) {
  const Words all = {"%", "a", "a/../b", "b", "t1", "t1/x", "t10", "t_"};
  for (const std::string& name : all) ok({"set", name, "k", "word"});
  const std::map<std::string, Words> reach = {{"t1", {"t1", "t1/x"}}, {"t1/", {"t1/x"}},
                                              {"a", {"a", "a/../b"}}, {"b", {"b"}},
                                              {"%", {"%"}},           {"t_", {"t_"}}};
  for (const auto& [prefix, names] : reach) {
    const std::string token = token_for(fmt::format(R"({{"prefix":"{}"}})", prefix));
    EXPECT_EQ(each(post_as(token, "ls", "{}").json()["contexts"], "name"), names);
    EXPECT_THAT(each(post_as(token, "search", R"({"text":"word"})").json()["hits"], "context"),
                ::testing::UnorderedElementsAreArray(names));
    for (const std::string& name : all) {
      const int status = std::ranges::count(names, name) > 0 ? 200 : 403;
      EXPECT_THAT(post_as(token, "show", fmt::format(R"({{"context":"{}"}})", name)),
                  answers(status));
    }
  }
}

TEST_F(Access, ASubjectBelongsToItsTenant) {
  const std::string one = token_for(R"({"prefix":"t1"})");
  const std::string two = token_for(R"({"prefix":"t2/"})");
  const auto say = [&](const std::string& token, std::string_view context) {
    return post_as(
        token, "append",
        fmt::format(
            R"({{"context":"{}","role":"user","text":"I am customer-42","subject":"customer-42","tenant":"/"}})",
            context));
  };
  EXPECT_THAT(say(one, "t1/chat"), answers(200));
  EXPECT_THAT(say(two, "t2/chat"), answers(200));
  EXPECT_THAT(run({"forget", "--subject", "customer-42"}), exits(2, "'t1', 't2'"));
  for (const char* operation : {"ls", "export"}) {
    EXPECT_THAT(post_as(one, operation, R"({"subject":"customer-42"})").body,
                ::testing::AllOf(HasSubstr("t1/chat"), Not(HasSubstr("t2"))));
  }
  const std::string id =
      post_as(one, "forget", R"({"subject":"customer-42"})").json()["certificate"]["id"].text();
  EXPECT_THAT(post_as(one, "certificate/list", "{}").body, HasSubstr(id));
  EXPECT_THAT(post_as(two, "certificate/list", "{}").body, Not(HasSubstr(id)));
  EXPECT_THAT(post_as(two, "restore", fmt::format(R"({{"certificate":"{}"}})", id)), answers(404));
  EXPECT_THAT(post_as(one, "forget", R"({"text":"customer-42","everywhere":true,"now":true})"),
              answers(200));
  EXPECT_THAT(contents("t2/chat"), ElementsAre("I am customer-42"));
  EXPECT_THAT(post_as(one, "restore", R"({"subject":"customer-42"})"), answers(200));
  // What was forgotten while it was hidden doesn't come back with it.
  EXPECT_THAT(contents("t1/chat"), ElementsAre("I am [forgotten]"));
}

TEST_F(Access, RecallStaysWithinThePrefix) {
  ok({"append", "u/ada/1", "user", "My parrot is called Kiwi."});
  ok({"append", "u/bo/1", "user", "My parrot is called Mango."});
  ok({"append", "u/ada/2", "user", "What is my parrot called?"});
  const std::string token = token_for(R"({"prefix":"u/ada"})");
  const auto only_adas =
      ::testing::AllOf(::testing::HasSubstr("Kiwi"), ::testing::Not(::testing::HasSubstr("Mango")));
  EXPECT_THAT(post_as(token, "recall", R"({"text":"parrot"})").body, only_adas);
  ok({"set", "u/ada/1", "k", "adas"});
  ok({"set", "u/other/1", "k", "others"});
  EXPECT_THAT(post_as(token, "find_facts", "{}").body,
              ::testing::AllOf(::testing::HasSubstr("adas"),
                               ::testing::Not(::testing::HasSubstr("others"))));
  EXPECT_THAT(post_as(token, "render", R"({"context":"u/ada/2","recall_from":"u"})").body,
              only_adas);
  EXPECT_THAT(post_as(token, "commit",
                      R"({"context":"u/ada/2","render":{"recall_from":"u/bo"},"within":"u"})"),
              answers(403));
  EXPECT_THAT(
      post_as(token, "policy/set", R"({"context":"u/ada/2","policy":"render: {recall_from: u}"})"),
      answers(403));
  ok({"call", "policy/set", R"({"context":"wide","policy":"render: {recall_from: u}"})"});
  const std::string wide = ok({"call", "bundle", R"({"context":"wide"})"}).out;
  EXPECT_THAT(
      post_as(token_for(R"({"prefix":"u/ada","authority":"user"})"), "unbundle",
              fmt::format(R"({{"context":"u/ada/3","data":{}}})", json::View(wide)["data"].raw()))
          .body,
      ::testing::HasSubstr("recall_from"));
  // The receipt of a prompt that an operator made names the other's conversation too.
  ok({"append", "u/ada/2", "assistant", "Hm.", "--receipt",
      ok({"render", "u/ada/2", "--recall-from", "u", "--json"}).out});
  EXPECT_THAT(ok({"why", "u/ada/2"}).out, ::testing::HasSubstr("Mango"));
  EXPECT_THAT(post_as(token, "why", R"({"context":"u/ada/2"})").body, only_adas);
}

TEST_F(Access, NothingOutsideThePrefixIsReached) {
  for (const char* name : {"t1", "t10"}) ok({"set", name, "k", "kept"});
  const std::string token = token_for(R"({"prefix":"t1"})");
  EXPECT_THAT(post_as(token, "ls", R"({"prefix":"t10"})"), answers(403));
  EXPECT_THAT(post_as(token, "search", R"({"text":"kept","context":"t1","prefix":"t10"})"),
              answers(403));
  EXPECT_THAT(post_as(token, "forget", R"({"context":"t10","prefix":"t1","key":"k"})"),
              answers(403));
  EXPECT_THAT(remote().ask(get_request("/v1/watch?context=t10", bearer(token))), answers(403));
  EXPECT_THAT(local().ask(post_request("show", R"({"context":"t10"})", bearer(token))),
              answers(403));
  EXPECT_EQ(post_as(token, "show", R"({"context":"t10"})").body,
            post_as(token, "show", R"({"context":"absent"})").body);
  EXPECT_THAT(post_as(token, "forget", R"({"prefix":"t1","key":"k"})"),
              answers(200, R"("contexts":1)"));
  EXPECT_EQ(value("t10", "k"), "kept");
}

TEST_F(Access, TheAuthorComesFromTheToken) {
  const std::string token = token_for(R"({"name":"bot"})");
  for (const auto& [operation, members] : std::vector<std::pair<std::string, std::string>>{
           {"import", R"("messages":[{"role":"user"}])"},
           {"set", R"("key":"k","value":1)"},
           {"deprecate", R"("key":"k")"},
           {"restore", R"("key":"k")"},
           {"resolve", R"("key":"k","value":2)"},
           {"note", R"("note":1)"},
           {"forget", R"("key":"k")"}}) {
    const Reply reply =
        post_as(token, operation, R"({"context":"c","author":"boss",)" + members + "}");
    EXPECT_THAT(reply, answers(200));
    EXPECT_THAT(reply.body, Not(HasSubstr("boss")));
  }
  EXPECT_EQ(each(ok({"log", "c"}).json()["commits"], "author"), Words(5, "bot"));
}

TEST_F(Access, ASandboxedTokenLeavesMainAsItWas) {
  ok({"set", "c", "k", "v"});
  const std::string before = ok({"show", "c"}).out;
  const std::string token = token_for(R"({"no_main":true})");
  const auto status = [&](std::string_view operation, const std::string& members) {
    return post_as(token, operation, R"({"context":"c",)" + members + "}").status;
  };
  EXPECT_EQ(status("branch", R"("name":"b")"), 200);
  EXPECT_EQ(status("set", R"("key":"k","value":2,"branch":"b")"), 200);
  EXPECT_EQ(status("merge", R"("rev":"b")"), 403);
  EXPECT_EQ(status("branch", R"("name":"main","rev":"b")"), 409);
  EXPECT_EQ(status("branch", R"("name":"main","delete":true)"), 400);
  for (const std::string spelling :
       {"", "m\\u0061in", "Main", "main ", "main~0", "HEAD", "main\\u0000"}) {
    EXPECT_NE(status("set", R"("key":"k","value":3,"branch":")" + spelling + "\""), 200)
        << spelling;
  }
  EXPECT_THAT(post_as(token, "set", R"({"context":"new","key":"k","value":1,"branch":"b"})"),
              answers(404));
  EXPECT_EQ(ok({"show", "c"}).out, before);
}

TEST_F(Access, AModelStaysWithinItsAuthority) {
  ok({"append", "c", "user", "hello"});
  ok({"branch", "c", "early"});
  ok({"set", "c", "k", "mine", "--source", "user:chat"});
  const std::string before = ok({"get", "c", "k"}).out;
  const std::string token = token_for(R"({"authority":"model","name":"bot"})");
  const auto status = [&](std::string_view operation, const std::string& members) {
    return post_as(token, operation, R"({"context":"c",)" + members + "}").status;
  };
  for (const std::string claim :
       {R"("source":"user:x")", R"("source":"API")", R"("trust":"verified")"}) {
    EXPECT_EQ(status("set", R"("key":"k","value":1,)" + claim), 403);
    EXPECT_EQ(status("commit", R"("set":{"k":{"value":1,)" + claim + "}}"), 403);
  }
  EXPECT_EQ(status("commit", R"("remove":["k"],"source":"user:x")"), 403);
  EXPECT_EQ(status("commit", R"("remove":["k"])"), 409);
  EXPECT_EQ(status("set", R"("key":"k","value":1)"), 409);
  EXPECT_EQ(status("unset", R"("key":"k")"), 409);
  EXPECT_EQ(status("deprecate", R"("key":"k")"), 409);
  status("set", R"("key":"k","value":"mine","ttl":"1ms","priority":-9)");

  // Once main is merged into a branch that keeps its own value, the way back has no collision.
  EXPECT_EQ(status("set", R"("key":"k","value":1,"branch":"early")"), 200);
  EXPECT_EQ(status("merge", R"("rev":"main","branch":"early","strategy":"ours")"), 403);
  EXPECT_EQ(status("merge", R"("rev":"early")"), 409);
  EXPECT_EQ(status("merge", R"("rev":"early","strategy":"rules")"), 200);
  EXPECT_EQ(ok({"get", "c", "k"}).out, before);

  EXPECT_EQ(status("commit", R"("set":{"guess":{"value":1}})"), 200);
  EXPECT_EQ(ok({"get", "c", "guess"})["source"], "model:bot");
  EXPECT_EQ(ok({"get", "c", "guess"})["trust"], "inferred");
}

TEST_F(Access, ATokenLastsUntilItIsRevokedOrExpires) {
  const Result made = ok({"token", "create"});
  const std::string brief = token_for(R"({"ttl":"1ms"})");
  start_with("");
  Peer peer = remote();
  EXPECT_THAT(peer.ask(post_request("ls", "", "authorization: bEARER  " + made["token"] + " \r\n")),
              answers(200));
  ok({"token", "revoke", made["id"]});
  const Reply refused = peer.ask(post_request("ls", "", bearer(made["token"])));
  EXPECT_THAT(refused, answers(401, "revoked"));
  EXPECT_THAT(refused.head, HasSubstr("WWW-Authenticate: Bearer"));
  for (const std::string& token : {brief, std::string(), made["id"], std::string(kPrivate)}) {
    EXPECT_THAT(post_as(token, "ls", ""), answers(401));
  }
  EXPECT_THAT(remote().ask(get_request("/openapi.json")), answers(401));
  EXPECT_THAT(remote().ask(get_request("/healthz")), answers(200));
}

TEST_F(Access, OnlyAHashOfATokenIsStored) {
  const std::string secret = token_for(R"({"name":"a-findable-name"})").substr(6);
  std::string stored = ok({"token", "list"}).out;
  EXPECT_THAT(std::exchange(stored, ""), Not(HasSubstr(secret)));
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder / "data")) {
    if (file.is_regular_file())
      stored += decoded(file.path().filename().string(), read_file(file.path()));
  }
  EXPECT_NE(stored.find("a-findable-name"), std::string::npos);
  EXPECT_EQ(stored.find(secret), std::string::npos);
  EXPECT_EQ(stored.find(from_hex(secret).value()), std::string::npos);
}

TEST_F(Access, OriginAndHostAreChecked) {
  start_with("hosts: [Proxy.Example]");
  const std::string token = token_for("{}");
  const auto status = [&](const std::string& headers) {
    return remote()
        .ask("POST /v1/ls HTTP/1.1\r\n" + headers + "\r\n" + bearer(token) + "\r\n")
        .status;
  };
  for (const char* fine : {"Host: 127.0.0.1:1", "Host: [::1]:1", "Host: proxy.EXAMPLE",
                           "Host: localhost:1\r\nOrigin: http://localhost:1"}) {
    EXPECT_EQ(status(fine), 200) << fine;
  }
  for (const char* foreign :
       {"Host: other.example", "Host: localhost.example", "Host: localhost\r\nOrigin: null",
        "Host: localhost:1\r\nOrigin: http://localhost:2",
        "Host: localhost\r\nOrigin: http://other.example"}) {
    EXPECT_EQ(status(foreign), 403) << foreign;
  }
  EXPECT_THAT(local().ask(post_request("ls", "", "Origin: http://other.example\r\n")),
              answers(403));
}

TEST_F(Access, OnlyTheInspectorsOwnCallsMayHaveAProxysOrigin) {
  start_with("hosts: [proxy.example]");
  const std::string token = bearer(token_for("{}"));
  const auto status = [&](Peer peer, const std::string& origin, const std::string& more) {
    return peer.ask(post_request("ls", "", token + "Origin: " + origin + "\r\n" + more)).status;
  };
  const std::string page = "Ctxvc-Page: 1\r\n";
  for (const char* origin : {"http://proxy.example:8", "http://localhost:8", "https://a.example"}) {
    SCOPED_TRACE(origin);
    EXPECT_EQ(status(remote(), origin, page), 200);
    EXPECT_EQ(status(remote(), origin, page + "Sec-Fetch-Site: same-origin\r\n"), 200);
    EXPECT_EQ(status(remote(), origin, page + "Sec-Fetch-Site: same-site\r\n"), 403);
    EXPECT_EQ(status(remote(), origin, ""), 403);
    EXPECT_EQ(status(local(), origin, page), 403);
  }
  for (const char* origin :
       {"http://a.example", "http://proxy.example.a.example", "null", "http://"})
    EXPECT_EQ(status(remote(), origin, page), 403) << origin;
  EXPECT_THAT(remote().ask(get_request("/page/main.js", "Origin: http://a.example\r\n")),
              answers(200));
  EXPECT_THAT(remote().ask(get_request("http://a.example/page/main.js")), answers(403));
}

TEST_F(Access, TheHostOfAWholeUrlIsCheckedInPlaceOfTheHeader) {
  EXPECT_THAT(remote().ask(get_request("http://other.example/healthz")),
              answers(403, "other.example"));
  EXPECT_THAT(remote().ask("GET http://localhost/healthz HTTP/1.1\r\nHost: other.example\r\n\r\n"),
              answers(200));
  EXPECT_THAT(
      remote().ask(get_request("http://localhost:1/healthz", "Origin: http://localhost\r\n")),
      answers(403, "origin"));
}

}  // namespace
}  // namespace ctxvc::testing
