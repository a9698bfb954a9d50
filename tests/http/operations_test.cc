#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "tests/http/peer.h"
#include "tests/support/modules.h"

namespace ctxvc::testing {
namespace {

using json::View;
using ::testing::UnorderedElementsAreArray;

// Checks JSON against the OpenAPI document, and allows no member that the document doesn't name.
class Contract {
 public:
  explicit Contract(std::string document) : document_(std::move(document)) {}

  View root() const { return View(document_); }

  void check_call(const std::string& operation, View request, const Reply& reply) const {
    const View post = root()["paths"]["/v1/" + operation]["post"];
    const View listed = post["responses"][std::to_string(reply.status)];
    if (reply.status == 200) check(request, schema_in(post["requestBody"]), operation + " request");
    check(reply.json(), schema_in(listed ? listed : post["responses"]["default"]), operation);
  }

  void check(View value, View schema, const std::string& path) const {
    schema = followed(schema);
    ASSERT_TRUE(schema.is_object()) << path << " is not in the document";
    const std::string type = schema["type"].text();
    if (type.empty()) return;
    ASSERT_TRUE(has_type(value, type)) << path << " is no " << type;
    if (const View choices = schema["enum"]) {
      EXPECT_THAT(std::string(choices.raw()), HasSubstr(std::string(value.raw()))) << path;
    }
    if (const View pattern = schema["pattern"]) {
      EXPECT_THAT(value.text(), ::testing::MatchesRegex(pattern.text())) << path;
    }
    for (const View name : schema["required"].elements()) {
      EXPECT_TRUE(value[name.text()]) << path << " lacks " << name.text();
    }
    for (const View element : value.elements()) check(element, schema["items"], path + "[]");
    for (const json::Member& member : value.members()) {
      const View named = schema["properties"][member.key];
      check(member.value, named ? named : schema["additionalProperties"], path + "." + member.key);
    }
  }

 private:
  static bool has_type(View value, const std::string& type) {
    if (type == "integer") return value.raw().find_first_not_of("-0123456789") == std::string::npos;
    return type == std::array{"", "null", "boolean", "number", "string", "array", "object"}.at(
                       static_cast<size_t>(value.type()));
  }

  View followed(View part) const {
    const std::string target = part["$ref"].text();
    if (target.empty()) return part;
    const size_t start = std::string_view("#/components/").size();
    const size_t slash = target.rfind('/');
    return root()["components"][target.substr(start, slash - start)][target.substr(slash + 1)];
  }

  View schema_in(View part) const {
    return followed(part)["content"]["application/json"]["schema"];
  }

  std::string document_;
};

class Operations : public Http {
 protected:
  void SetUp() override {
    Http::SetUp();
    contract.emplace(local().ask(get_request("/openapi.json")).body);
  }

  Reply call(const std::string& operation, const std::string& body) {
    called.insert(operation);
    Reply reply = post(operation, body);
    contract->check_call(operation, View(body), reply);
    return reply;
  }

  // On the context `h`.
  Reply call_with(const std::string& operation, const std::string& members) {
    return call(operation,
                R"({"context":"h")" + std::string(members.empty() ? "" : ",") + members + "}");
  }

  // Makes a change to `h` by HTTP and to `c` by the command. Ids and times differ; shapes don't.
  void both_write(const std::string& operation, const std::string& members,
                  const std::string& command) {
    const Reply reply = call_with(operation, members);
    const Result result = shell("ctxvc --json " + command);
    ASSERT_THAT(reply, answers(200)) << operation;
    ASSERT_THAT(result, exits(0)) << command;
    EXPECT_EQ(keys_of(reply.json()), keys_of(result.json())) << operation;
    EXPECT_EQ(reply.json()["turn"].raw(), result.json()["turn"].raw()) << operation;
  }

  void same(const Reply& reply, int status, const std::string& command) {
    EXPECT_THAT(reply, answers(status)) << command;
    EXPECT_EQ(reply.body, shell("ctxvc --json " + command).out) << command;
  }

  // Whether the build has the module. If not, checks that calls of its operations say so.
  bool offers(std::string_view module, const Words& its_operations) {
    if (has_module(module)) return true;
    for (const std::string& operation : its_operations) {
      EXPECT_THAT(call_with(operation, ""), answers(500, "doesn't have that operation"));
    }
    return false;
  }

  std::optional<Contract> contract;
  std::set<std::string> called;
};

TEST_F(Operations, EachAnswersAsTheCommandDoesAndAsTheDocumentSays) {
  const std::string policy =
      has_module("sources")
          ? "{fields: {session: {n: {type: integer}}}, sources: {s: {fill: {n: /n}}}}"
          : "{fields: {session: {n: {type: integer}}}}";
  folder.write("policy.yaml", policy);
  const std::string turn =
      R"("append":[{"role":"user","content":"euros"}],"set":{"a":{"value":1.10,"ttl":"24h"},"b":{"value":null}})";
  folder.write("turn.json", "{" + turn + "}");
  both_write("commit", turn, "commit c turn.json");
  both_write("set", R"("key":"k","value":"v","source":"web:x")", "set c k v --source web:x");
  both_write("append", R"("role":"user","text":"more")", "append c user more");
  both_write("unset", R"("key":"b")", "unset c b");
  both_write("branch", R"("name":"side","ttl":"1h")", "branch c side --ttl 1h");
  both_write("tag", R"("name":"v1")", "tag c v1");
  both_write("set", R"("key":"s","value":"1","branch":"side")", "set c s 1 -b side");
  both_write("merge", R"("rev":"side")", "merge c side");
  both_write("revert", R"("rev":"main")", "revert c main");
  both_write("rollback", R"("rev":"side")", "rollback c side");
  both_write("note", R"("rev":"main","note":5)", "note c main 5");
  both_write("policy/set", R"("policy":)" + json::quote(policy), "policy set c policy.yaml");
  if (offers("sources", {"refresh"})) {
    both_write("refresh", R"("sources":["s"])", "refresh c --only s");
  }
  both_write("deprecate", R"("key":"s","branch":"side")", "deprecate c s -b side");
  both_write("restore", R"("key":"s","branch":"side")", "restore c s -b side");
  both_write("resolve", R"("key":"k","choice":"accept","branch":"side")",
             "resolve c k --accept -b side");
  both_write("forget", R"("key":"s")", "forget c s");
  both_write("expire", R"("ttl":"7d")", "expire c 7d");
  ok({"set", "base", "shared", "1"});
  both_write("inherit", R"("from":"base")", "inherit c base");
  ok({"tag", "base", "v2"});
  ok({"set", "base", "shared", "2"});
  both_write("inherit", R"("from":"base","canary":"v2","percent":5)",
             "inherit c base --canary v2 --percent 5");
  both_write("feedback", R"("kind":"wrong_fact","text":"No")", "feedback c wrong_fact No");
  if (offers("rollouts", {"rollout"})) {
    same(call_with("rollout", ""), 200, "rollout h");
    both_write("rollout", R"("action":"withdraw")", "rollout c --withdraw");
  }

  for (const std::string operation : {"show", "log", "export", "branch", "tag", "validate",
                                      "review", "audit", "verify", "blame"}) {
    same(call_with(operation, ""), 200, operation + " h");
  }
  same(call_with("get", R"("key":"a")"), 200, "get h a");
  same(call_with("diff", R"("from":"v1","to":"main")"), 200, "diff h v1 main");
  same(call_with("policy/show", ""), 200, "policy show h");
  same(call_with("search", R"("text":"euros")"), 200, "search euros --context h");
  same(call_with("recall", R"("text":"Which euros?")"), 200, "recall 'Which euros?' --context h");
  EXPECT_THAT(call("find_facts", R"({"prefix":"h"})"), answers(200, R"("key":"a")"));
  EXPECT_THAT(call_with("embed", R"("model":"m","dimensions":2)"), answers(200, R"("done":false)"));
  // A branch is read at the present time, which the receipt shows.
  same(call_with("render", R"("rev":"main~0")"), 200, "render h main~0");
  const std::string receipt(call_with("render", "").json()["receipt"].raw());
  call_with("commit",
            R"("append":[{"role":"assistant","content":"ok"}],"read":true,"receipt":)" + receipt);
  same(call_with("why", R"("rev":"main")"), 200, "why h main");
  const std::string file = call_with("attach", R"("data":"aGk=")").json()["id"].text();
  same(call_with("attachments", ""), 200, "attachments h");
  EXPECT_THAT(call_with("attachment", R"("id":")" + file + "\""), answers(200, R"("data":"aGk=")"));
  same(call("ls", "{}"), 200, "ls");
  same(call("ping", "{}"), 200, "ping");
  const std::string id = call("token/create", R"({"prefix":"h","ttl":"1h"})").json()["id"].text();
  same(call("token/list", "{}"), 200, "token list");
  EXPECT_THAT(call("token/revoke", R"({"id":")" + id + "\"}"), answers(200, id));

  // The command makes many calls of these two, and prints something else.
  EXPECT_THAT(call("import", R"({"context":"i","messages":[{"role":"user"}]})"),
              answers(200, R"("added":1)"));
  EXPECT_THAT(call_with("watch", R"("since":"v1")"), answers(200, R"("event":"commit")"));

  EXPECT_EQ(keys_of(call("ui", "{}").json()), keys_of(ok({"ui", "--no-open"}).json()));
  same(call("du", "{}"), 200, "du");
  if (offers("health", {"digest", "health"})) {
    same(call_with("digest", ""), 200, "digest h");
    // Its figures move with the clock.
    EXPECT_EQ(keys_of(call_with("health", "").json()), keys_of(ok({"health", "h"}).json()));
  }
  EXPECT_EQ(keys_of(call("status", "{}").json()), keys_of(ok({"status"}).json()));

  EXPECT_EQ(keys_of(call("backup", R"({"folder":")" + folder / "saved" + "\"}").json()),
            keys_of(ok({"backup", "saved"}).json()));
  EXPECT_THAT(call_with("inventory", ""), answers(200, R"("inventory":"Y3R4dmMg)"));
  const std::string bundle(call_with("bundle", "").json()["data"].raw());
  EXPECT_THAT(call("unbundle", R"({"context":"copy","data":)" + bundle + "}"),
              answers(200, R"("outcome":"created")"));

  same(call("label", R"({"context":"copy","subject":"s"})"), 200, "label copy --subject s");
  same(call("export", R"({"subject":"s"})"), 200, "export --subject s");
  const std::string forgotten = call("forget", R"({"subject":"s"})").body;
  same(call("certificate/list", "{}"), 200, "certificate list");
  same(call("certificate/key", "{}"), 200, "certificate key");
  EXPECT_THAT(call("certificate/verify", R"({"certificate":)" + forgotten + "}"), answers(200));

  const std::string step = R"({"context":"thread","heading":{"id":"1"}})";
  EXPECT_THAT(call("checkpoint/put", step), answers(200, R"("commit":)"));
  EXPECT_THAT(call("checkpoint/write", step), answers(200, R"("found":true)"));
  EXPECT_THAT(call("checkpoint/copy", R"({"context":"thread","target":"other"})"),
              answers(200, R"("count":1)"));
  for (const char* name : {"checkpoint/get", "checkpoint/list"})
    EXPECT_THAT(call(name, R"({"context":"other"})"), answers(200, R"("id":"1")"));
  EXPECT_THAT(call("checkpoint/remove", R"({"context":"other","keep_latest":true})"), answers(200));

  const Reply begun = call("call/begin", R"({"context":"p","provider":"main","format":"openai",
                                            "body":{"model":"m","messages":[{"role":"user","content":"Hi"}]}})");
  EXPECT_THAT(
      call("call/end", fmt::format(R"({{"context":"p","call":{}}})", begun.json()["call"].raw())),
      answers(200));
  EXPECT_THAT(call("call/end", R"({"context":"p","call":{},"request_id":"1"})"),
              answers(400, "takes no `request_id`"));
  same(call("replay", R"({"context":"p","dry_run":true})"), 200, "replay p --dry-run");
  ok({"set", "p", "k", "v"});
  same(call("affected", R"({"context":"p","key":"k"})"), 200, "affected p k");
  same(call("proxy", "{}"), 404, "proxy");

  both_write("drop", "", "drop c");
  same(call("retain", R"({"prefix":"c","drop_idle":"1us","dry_run":true})"), 200,
       "retain c --drop-idle 1us --dry-run");
  EXPECT_EQ(keys_of(call("gc", "{}").json()), keys_of(ok({"gc"}).json()));
  const Words listed = operations();
  EXPECT_THAT(call("stop", "{}"), answers(200));
  EXPECT_THAT(called, UnorderedElementsAreArray(listed));
}

TEST_F(Operations, FailuresHaveTheirStatusAndTheCommandsWords) {
  ok({"set", "h", "k", "v"});
  same(call("show", R"({"context":"none"})"), 404, "show none");
  same(call_with("get", R"("key":"none")"), 404, "get h none");
  same(call_with("show", R"("rev":"turn:x")"), 400, "show h turn:x");
  same(call_with("set", R"("key":"k","value":"w","expect":"none")"), 409,
       "set h k w --expect none");
  EXPECT_THAT(call_with("set", R"("key":"k","value":"w","source":"web:x")"), answers(409, "lost"));
  EXPECT_THAT(call_with("show", R"("revv":"main")"), answers(400, "did you mean 'rev'"));
  EXPECT_THAT(post("show", "[tru,1 2]"), answers(400, "column 2"));
  EXPECT_THAT(post("shwo", "{}"), answers(404, "did you mean 'show'"));
  EXPECT_THAT(local().ask(get_request("/nothing")), answers(404, "/openapi.json"));
  const Reply wrong = local().ask(get_request("/v1/show"));
  EXPECT_THAT(wrong, answers(405));
  EXPECT_THAT(wrong.head, HasSubstr("Allow: POST"));
}

TEST_F(Operations, TheDocumentIsSoundAndHasTheSchemasComments) {
  const View root = contract->root();
  EXPECT_FALSE(json::check(root.raw()));
  EXPECT_EQ(root["openapi"].text(), "3.1.0");
  EXPECT_EQ(root["paths"]["/v1/get"]["post"]["description"].text(),
            "`not_found` unless the fact is live.");
  const View schemas = root["components"]["schemas"];
  EXPECT_THAT(schemas["SetRequest"]["properties"]["confidence"]["description"].text(),
              HasSubstr("From 0 to 1"));
  for (const json::Member& schema : schemas.members()) {
    const Words names = keys_of(schema.value["properties"]);
    EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size()) << schema.key;
  }
}

TEST_F(Operations, AFactObeysTheSameRulesOnEachPath) {
  const std::string token = token_for("{}");
  const std::string policy = folder.write("policy.yaml", "fields: {session: {n: {type: integer}}}");
  ok({"policy", "set", "h", policy});
  ok({"set", "h", "k", "mine", "--source", "user:chat"});
  const std::vector<std::tuple<std::string, std::string, int, int>> cases = {
      {"n", "user:chat", 400, 2}, {"k", "model:m", 409, 3}, {"k", "nobody", 400, 2}};
  for (const auto& [key, source, status, exit] : cases) {
    const Result command = run({"set", "h", key, "x", "--source", source, "--json"});
    EXPECT_THAT(command, exits(exit));
    const std::string fact = fmt::format(R"("value":"x","source":"{}")", source);
    for (const Reply& reply :
         {post_as(token, "set", fmt::format(R"({{"context":"h","key":"{}",{}}})", key, fact)),
          call_with("commit", fmt::format(R"("set":{{"{}":{{{}}}}})", key, fact))}) {
      EXPECT_EQ(reply.status, status);
      EXPECT_EQ(reply.json()["error"].raw(), command.json()["error"].raw());
      EXPECT_EQ(reply.json()["message"].raw(), command.json()["message"].raw());
    }
  }
  EXPECT_EQ(value("h", "k"), "mine");
}

TEST_F(Operations, ValuesComeBackAsTheyWereGiven) {
  const std::string deepest = std::string(512, '[') + std::string(512, ']');
  for (const std::string& given :
       {std::string(R"(["a\u0000b","x\ud83d",18446744073709551616,1.10,{"z":1,"a":2}])"),
        deepest}) {
    EXPECT_THAT(call_with("commit", R"("set":{"k":{"value":)" + given + "}}"), answers(200));
    EXPECT_EQ(call_with("get", R"("key":"k")").json()["value"].raw(), given);
  }
  EXPECT_THAT(call_with("set", R"("key":"k","value":[)" + deepest + "]"), answers(400, "512"));
}

TEST_F(Operations, LargeAnswersAreJoinedUnlessAPageIsAskedFor) {
  const std::string message = R"({"content":")" + std::string(3 << 20, 'x') + "\"}";
  for (int i = 0; i < 4; ++i)
    ASSERT_THAT(call_with("commit", R"("append":[)" + message + "]"), answers(200));
  EXPECT_TRUE(call_with("show", "").body == ok({"show", "h"}).out);
  const Reply first = call_with("show", R"("page":"")");
  EXPECT_EQ(first.json()["messages"].elements().size(), 2);
  const Reply second = call_with("show", R"("page":)" + std::string(first.json()["next"].raw()));
  EXPECT_EQ(second.json()["messages"].elements().size(), 2);
  EXPECT_THAT(post("commit", R"({"context":"h","append":[)" + message + ",]}"),
              answers(400, "not valid JSON"));
}

}  // namespace
}  // namespace ctxvc::testing
