#include "bench/scale/context_rows.h"

#include "base/json_view.h"
#include "bench/scale/site.h"

namespace ctxvc::bench {
namespace {

constexpr const char* kCommitted = R"("commit":")";

// A call on the context, with any further `members`.
Call on(const char* operation, std::string_view members = "") {
  return {operation, fmt::format(R"({{"context":"c"{}{}}})", members.empty() ? "" : ",", members)};
}

Call set_scratch() { return on("set", R"("key":"scratch","value":"v$i")"); }

// clang-format off
std::vector<Row> reads() {
  return {
    {"get", on("get", R"("key":"seat")"), "aisle", "get c seat", on("recall", R"("key":"seat")")},
    {"get old", on("get", R"("key":"first","rev":"start")"), "here", "get c first start"},
    {"get sample", on("get", R"("key":"sample")"), R"("value":")", "get c sample",
     on("recall", R"("key":"sample")")},
    {"show", on("show"), "An aisle", "show c", on("recall"), R"("facts":[{)"},
    {"show, as text", {}, "An aisle", "show c"},
    {"show last", on("show", R"("only":"messages","last":2)"), "An aisle", "show c --messages -n 2"},
    {"show since", on("show", R"("since":"main~1")"), "Booked", "show c --since main~1"},
    {"export", on("export"), "An aisle", "export c"},
    {.label = "checkout", .expected = "Wrote", .command = "checkout c main $path", .reads_all = true},
    {"log 20", on("log", R"("limit":20)"), kCommitted, "log c -n 20", on("history")},
    {"log all", on("log"), R"("depth":0)", "log c"},
    {.label = "log key", .call = on("log", R"("key":"first")"), .expected = R"("depth":0)",
     .command = "log c --key first", .tool = on("history", R"("key":"first")"),
     .tool_expected = R"("commits":[)", .reads_all = true},
    {.label = "log author", .call = on("log", R"("author":"founder")"), .expected = R"("depth":0)",
     .reads_all = true},
    {"log since", on("log", R"("since":"2200-01-01T00:00:00Z")"), R"("commits":[])"},
    {"diff last", on("diff", R"("from":"main~1")"), "Booked", "diff c main~1",
     on("diff", R"("from":"main~1")")},
    {"diff all", on("diff", R"("from":"start")"), "Booked", "diff c start",
     on("diff", R"("from":"start")"), R"("from":")"},
    {"blame new", on("blame", R"("key":"seat")"), "aisle", "blame c seat"},
    {"blame old", on("blame", R"("key":"first")"), "founder", "blame c first"},
    {"blame all", on("blame"), "founder", "blame c"},
    {"validate", on("validate"), "green", "validate c"},
    {"review", on("review"), "rumour", "review c"},
    {"audit", on("audit"), R"("decisions":[)", "audit c"},
    {"policy/show", on("policy/show"), "seat", "policy show c"},
    {"render", on("render"), "An aisle", "render c"},
    {"why", on("why"), R"("exact":true)", "why c"},
    {"search rare", on("search", R"("text":"$word")"), R"("total":1})", "search $word --context c",
     on("search", R"("query":"$word")"), "$word"},
    {.label = "search common", .call = on("search", R"("text":"$common")"), .expected = "snippet",
     .reads_all = true},
    {.label = "search history", .call = on("search", R"("text":"$word","history":true)"),
     .expected = "snippet", .reads_all = true},
    {"watch", on("watch", R"("since":"main~1")"), R"("event":"commit")"},
    {.label = "health", .call = on("health"), .expected = "verified_share", .command = "health c",
     .reads_all = true},
    {"digest", on("digest"), R"("reports":0)", "digest c"},
    {.label = "verify", .call = on("verify"), .expected = R"("ok":true)", .reads_all = true},
    {"inventory", on("inventory"), R"("inventory":")"},
    {"bundle", on("bundle"), R"("data":")"},
    {.label = "forget, dry run", .call = on("forget", R"("text":"$word","dry_run":true)"),
     .expected = R"("contexts":1)", .reads_all = true},
    {"ls", {"ls"}, R"("name":"c")", "ls"},
    {"du", {"du"}, R"("name":"c")", "du"},
    {"status", {"status"}, R"("ready":true)", "status"},
    {"ping", {"ping"}, "version", "ping"},
    {"token/list", {"token/list"}, "tokens", "token list"},
    {.label = "backup", .call = {"backup", R"({"folder":"$path"})"}, .expected = R"("backup":1)",
     .reads_all = true},
    {.label = "retain, dry run",
     .call = {"retain", R"({"prefix":"c","trim_after":"1ms","dry_run":true})"},
     .expected = R"("contexts_trimmed":1)", .reads_all = true},
    {.label = "unbundle", .call = {"unbundle", R"({"context":"copy","data":"$data"})"},
     .expected = R"("created")", .before = {on("bundle")}, .once = true},
  };
}

std::vector<Row> writes() {
  const Call side = on("branch", R"("name":"side$i")");
  const Call on_side = on("set", R"("branch":"side$i","key":"side$i","value":"v$i")");
  const Call doubtful = on("set", R"("key":"doubt","value":"v$i","confidence":0.5)");
  const Call deprecate = on("deprecate", R"("key":"scratch")");
  const Call child = {"inherit", R"({"context":"heir$i","from":"c"})"};
  return {
    {"set", on("set", R"("key":"sample","value":"$i $text")"), kCommitted, "set c sample $i$text",
     on("remember", R"("key":"learnt","value":"$i $text")")},
    {.label = "unset", .call = on("unset", R"("key":"scratch")"), .expected = kCommitted,
     .command = "unset c scratch", .before = {set_scratch()}},
    {.label = "commit, since",
     .call = on("commit", R"("append":[{"role":"user","content":"Turn $i"}],"since":"$commit")"),
     .expected = "Turn $i", .command = "commit c $input", .before = {set_scratch()}},
    {"commit, render", on("commit", R"("append":[{"role":"user","content":"Turn $i"}],"render":{})"),
     "Turn $i"},
    {"commit, edit oldest",
     on("commit", R"("replace":[{"id":"$oldest","message":{"role":"user","content":"$i"}}])"),
     kCommitted},
    {.label = "search after a write", .call = on("search", R"("text":"v$i")"),
     .expected = "scratch", .before = {set_scratch()}},
    {"branch", side, "side$i", "branch c side$i", side},
    {"tag", on("tag", R"("name":"tag$i")"), "tag$i", "tag c tag$i"},
    {.label = "merge", .call = on("merge", R"("rev":"side$i")"), .expected = kCommitted,
     .command = "merge c side$i", .tool = on("merge", R"("branch":"side$i")"),
     .before = {side, on_side, set_scratch()}},
    {.label = "revert", .call = on("revert", R"("rev":"$commit")"), .expected = kCommitted,
     .command = "revert c $commit", .before = {set_scratch()}},
    {.label = "rollback", .call = on("rollback", R"("rev":"main~1")"), .expected = kCommitted,
     .command = "rollback c main~1", .before = {set_scratch()}},
    {.label = "rollback all", .call = on("rollback", R"("rev":"start","branch":"side$i")"),
     .expected = kCommitted, .before = {side}, .reads_all = true},
    {.label = "merge all", .call = on("merge", R"("rev":"main","branch":"side$i")"),
     .expected = kCommitted, .before = {on("branch", R"("name":"side$i","rev":"start")"), on_side},
     .reads_all = true},
    {.label = "deprecate", .call = deprecate, .expected = kCommitted,
     .command = "deprecate c scratch", .before = {set_scratch()}},
    {.label = "restore", .call = on("restore", R"("key":"scratch")"), .expected = kCommitted,
     .command = "restore c scratch", .before = {set_scratch(), deprecate}},
    {.label = "resolve", .call = on("resolve", R"("key":"doubt","choice":"reject")"),
     .expected = kCommitted, .command = "resolve c doubt --reject", .before = {doubtful}},
    {"policy/set", on("policy/set", R"("policy":"fields: {session: {seat: {tokens: 1$i}}}")"),
     kCommitted},
    {"note", on("note", R"("note":$i)"), R"("note":$i)", "note c main $i"},
    {"feedback", on("feedback", R"("kind":"success")"), "success", "feedback c success"},
    {"refresh, no sources", on("refresh"), "sources"},
    {"inherit", child, kCommitted, "inherit heir$i c"},
    {.label = "get inherited", .call = {"get", R"({"context":"heir$i","key":"seat"})"},
     .expected = "aisle", .before = {child}},
    {.label = "rollout", .call = {"rollout", R"({"context":"heir$i"})"}, .expected = "stable",
     .before = {{"inherit", R"({"context":"heir$i","from":"c","canary":"start","percent":5})"}}},
    {"expire", on("expire", R"("ttl":"100d")"), "expires_at", "expire c 100d"},
    {"token/create", {"token/create"}, R"("token":")", "token create"},
    {.label = "token/revoke", .call = {"token/revoke", R"({"id":"$id"})"}, .expected = "$id",
     .before = {{"token/create"}}},
    {"ui", {"ui"}, R"("url":")"},
    {"import", {"import", R"({"context":"new$i","messages":[{"role":"user","content":"$text"}]})"},
     R"("added":1)"},
    {"append", on("append", R"("role":"user","text":"$i $text")"), kCommitted,
     "append c user $i$text"},
    {.label = "forget key", .call = on("forget", R"("key":"secret$i")"),
     .expected = R"("hidden")", .tool = on("forget", R"("key":"secret$i")"),
     .tool_expected = "erase_at",
     .before = {on("set", R"("key":"secret$i","value":"a secret of $i")")}, .reads_all = true},
    {"get after forget", on("get", R"("key":"seat")"), "aisle"},
    {"review after forget", on("review"), "rumour"},
    {.label = "render after forget", .call = on("render"), .expected = "Turn $i",
     .before = {on("append", R"("role":"user","text":"Turn $i")")}},
    {.label = "forget now", .call = on("forget", R"("text":"$word","now":true)"),
     .expected = R"("erased")", .reads_all = true, .once = true},
    {.label = "gc", .call = {"gc"}, .expected = "bytes_after", .reads_all = true, .once = true},
    {.label = "drop", .call = on("drop"), .expected = "dropped", .reads_all = true, .once = true},
  };
}
// clang-format on

}  // namespace

void begin_context(Site& site) {
  site.call(on("set", R"("key":"first","value":"here","author":"founder")"));
  site.call(on("import", R"("messages":[{"role":"user","content":"Hi"}])"));
  const std::string begun = site.call(on("show"));
  site.define("oldest", json::View(begun)["message_ids"].elements().at(0).text());
  site.call(on("tag", R"("name":"start")"));
}

std::vector<Row> context_rows(Site& site, const std::string& text) {
  site.define("text", text);
  site.call(on("policy/set", R"("policy":"fields: {session: {seat: {type: string}}}")"));
  site.call(on("set", R"("key":"sample","value":")" + text + '"'));
  site.call(on("set", R"("key":"rumour","value":"unsure","confidence":0.5)"));
  const std::string asked = site.call(on("commit", R"("set":{"seat":{"value":"aisle"}},"render":{},
      "append":[{"role":"user","content":"An aisle seat, please."}])"));
  site.call(on("commit", R"("append":[{"role":"assistant","content":"Booked."}],"receipt":)" +
                             std::string(json::View(asked)["prompt"]["receipt"].raw())));

  std::vector<Row> rows = reads();
  std::ranges::move(writes(), std::back_inserter(rows));
  return rows;
}

}  // namespace ctxvc::bench
