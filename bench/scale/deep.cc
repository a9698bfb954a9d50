// Shapes with much beside the latest state: refs, merges, or other contexts.

#include <fmt/format.h>

#include <random>

#include "base/json_view.h"
#include "bench/scale/context_rows.h"
#include "bench/scale/site.h"

namespace ctxvc::bench {
namespace {

constexpr const char* kSentence = "The parcel left the depot on Tuesday and is due by noon.";
constexpr const char* kDeepCommitted = R"("commit":")";

Call on_deep(const char* operation, std::string_view members) {
  return {operation, fmt::format(R"({{"context":"c",{}}})", members)};
}

Call make_ref(const char* kind, std::string_view name) {
  return on_deep(kind, fmt::format(R"("name":"{}")", name));
}

// It also counts itself, under a key of the branch's own.
Call turn_on(std::string_view branch, std::string_view number) {
  return on_deep("commit", fmt::format(R"("branch":"{0}","set":{{"turns_{0}":{{"value":{1}}}}},
      "append":[{{"role":"user","content":"Where is parcel {1}?"}}])",
                                       branch, number));
}

Call merge_into(std::string_view branch, std::string_view rev) {
  return on_deep("merge", fmt::format(R"("branch":"{}","rev":"{}")", branch, rev));
}

// The shape's own rows, then those for any history, then those for any context.
std::vector<Row> with_history_rows(Site& site, std::vector<Row> own) {
  site.call(on_deep("append", R"("role":"user","text":"It holds a marimba.")"));
  site.define("word", "marimba");
  site.define("common", "parcel");
  const Call at_start = on_deep("log", R"("rev":"start","limit":1)");
  const std::string log = site.call(at_start);
  const json::View start = json::View(log)["commits"].elements().at(0);
  site.define("digits", start["commit"].text().substr(0, 8));
  site.define("early", start["time"].text());
  std::vector<Row> rows = context_rows(site, kSentence);
  const auto find = [](const char* rev) {
    return on_deep("log", fmt::format(R"("rev":"{}","limit":1)", rev));
  };
  // clang-format off
  own.insert(own.end(), {
    {"REV~N", find("main~9"), kDeepCommitted, "log c main~9 -n 1"},
    {"turn:N", find("turn:2"), kDeepCommitted},
    {"time:", find("time:$early"), kDeepCommitted},
    {"id prefix", find("$digits"), kDeepCommitted},
    {"log every ref, 20", on_deep("log", R"("all":true,"limit":20)"), kDeepCommitted, "log c --all -n 20"},
    {"log every ref", on_deep("log", R"("all":true)"), R"("depth":0)", "log c --all"},
    {"branch list", {"branch", R"({"context":"c"})"}, "main", "branch c"},
    {.label = "bisect", .expected = "seat", .command = "bisect c --key seat --exists",
     .reads_all = true},
    {"try", {}, "nothing to change", "try c -- true"},
  });
  // clang-format on
  // Those that write come after the reads, which expect the turn above to be the last.
  const auto first_write = std::ranges::find(rows, "set", &Row::label);
  rows.insert(first_write, own.begin(), own.end());
  return rows;
}

}  // namespace

std::vector<Row> many_branches(Site& site, size_t size) {
  constexpr size_t kBranchesPerTurn = 10;
  constexpr size_t kBusyBranches = 64;
  begin_context(site);
  for (size_t i = 0; i < size; ++i) {
    const std::string number = std::to_string(i);
    if (i % kBranchesPerTurn == 0) site.call(turn_on("main", number));
    site.call(make_ref("tag", "t" + number));
    site.call(make_ref("branch", "b" + number));
    site.call(turn_on("b" + number, number));
  }
  std::vector<Call> others;
  for (size_t i = 1; i < std::min(size, kBusyBranches); ++i) {
    others.push_back(turn_on(fmt::format("b{}", size - 1 - i), "$i"));
  }
  return with_history_rows(site, {{.label = "turn, of 64 branches",
                                   .call = turn_on(fmt::format("b{}", size - 1), "$i"),
                                   .expected = kDeepCommitted,
                                   .before = others},
                                  {.label = "merge oldest branch",
                                   .call = merge_into("main", "b0"),
                                   .expected = kDeepCommitted,
                                   .before = {turn_on("b0", "$i")}}});
}

// Half are between `main` and a long-lived branch, and half between two that merge crosswise.
std::vector<Row> many_merges(Site& site, size_t size) {
  begin_context(site);
  for (const char* name : {"dev", "left", "right"}) site.call(make_ref("branch", name));
  const auto in_turn = [](std::string_view number) {
    return std::vector{turn_on("dev", number), turn_on("main", number), merge_into("dev", "main"),
                       merge_into("main", "dev")};
  };
  const auto crosswise = [](std::string_view number) {
    return std::vector{turn_on("left", number), turn_on("right", number),
                       merge_into("left", "right"), merge_into("right", "left~1")};
  };
  for (size_t i = 0; i < size / 4; ++i) {
    for (const auto& round : {in_turn(std::to_string(i)), crosswise(std::to_string(i))}) {
      for (const Call& call : round) site.call(call);
    }
  }
  const auto last_of = [](std::string label, std::vector<Call> round) {
    Row row{.label = std::move(label), .call = round.back(), .expected = kDeepCommitted};
    round.pop_back();
    row.before = std::move(round);
    return row;
  };
  return with_history_rows(site, {last_of("merge long-lived", in_turn("1$i")),
                                  last_of("merge crosswise", crosswise("1$i"))});
}

// Every second one inherits from `c`. Names are random, as session ids are.
std::vector<Row> many_contexts(Site& site, size_t size) {
  site.call(on_deep("set", R"("key":"rule","value":"Refunds take a marimba")"));
  std::mt19937_64 random(size);
  for (size_t i = 0; i < size; ++i) {
    const std::string name = i == 0 ? "chats/heir" : fmt::format("chats/{:016x}", random());
    if (i % 2 == 0) site.call({"inherit", fmt::format(R"({{"context":"{}","from":"c"}})", name)});
    site.call({"commit", fmt::format(R"({{"context":"{}","set":{{"order":{{"value":{}}}}},
        "append":[{{"role":"user","content":"{}"}}]}})",
                                     name, i, kSentence)});
  }
  const Call backup = {"backup", R"({"folder":"$path"})"};
  const auto of_all = [](std::string label, Call call, std::string expected, bool once = false) {
    return Row{std::move(label), std::move(call), std::move(expected), "", {}, "", {}, true, once};
  };
  // clang-format off
  return {
    {"turn of an heir", {"append", R"({"context":"chats/heir","role":"user","text":"$i"})"},
     kDeepCommitted, "append chats/heir user $i"},
    {"turn of the parent", on_deep("set", R"("key":"stock","value":$i)"), kDeepCommitted},
    {"get inherited", {"get", R"({"context":"chats/heir","key":"rule"})"}, "marimba"},
    {"new context", {"append", R"({"context":"new$i","role":"user","text":"Hi"})"}, kDeepCommitted},
    {"status", {"status"}, R"("ready":true)", "status"},
    {"ls one", {"ls", R"({"prefix":"c"})"}, R"("name":"c")", "ls c"},
    {"ls", {"ls"}, "chats/heir", "ls"},
    {"du", {"du"}, "chats/heir"},
    {"health", {"health"}, "verified_share", "health"},
    of_all("digest", {"digest"}, R"("reports":0)"),
    of_all("search", {"search", R"({"text":"marimba"})"}, R"("total":1})"),
    of_all("verify", {"verify"}, R"("ok":true)", true),
    of_all("backup", backup, R"("backup":1)", true),
    {.label = "backup again", .call = backup, .expected = R"("backup":2)", .before = {backup},
     .reads_all = true, .once = true},
    of_all("gc", {"gc"}, "bytes_after", true),
    of_all("forget prefix", {"forget", R"({"prefix":"chats","text":"Tuesday","now":true})"},
           R"("erased")", true),
    of_all("retain, dropping", {"retain", R"({"prefix":"chats","drop_idle":"1ms"})"},
           R"("dropped")", true),
  };
  // clang-format on
}

}  // namespace ctxvc::bench
