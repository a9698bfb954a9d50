#include "bench/scale/site.h"

#include <sys/resource.h>

#include <ctime>
#include <filesystem>
#include <sstream>

#include "base/json.h"
#include "base/json_view.h"
#include "base/text.h"
#include "rpc/gateway/gateway.h"
#include "rpc/wire/json_form.h"

namespace ctxvc::bench {
namespace {

constexpr size_t kWordBytesMax = 100'000;  // Linux takes no argument over 128 KiB.

size_t append_to(char* bytes, size_t size, size_t count, void* text) {
  static_cast<std::string*>(text)->append(bytes, size * count);
  return size * count;
}

Micros micros_on(clockid_t clock) {
  timespec now{};
  check_call(::clock_gettime(clock, &now) == 0, "clock_gettime");
  return static_cast<Micros>(now.tv_sec) * 1e6 + static_cast<Micros>(now.tv_nsec) / 1e3;
}

Micros micros_of_children() {
  rusage used{};
  ::getrusage(RUSAGE_CHILDREN, &used);
  return static_cast<Micros>((used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1'000'000 +
                             used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

}  // namespace

class Site::Meter {
 public:
  explicit Meter(clockid_t daemon) : daemon_(daemon) { start(); }
  void start() {
    cpu_at_start_ = cpu();
    watch_ = {};
  }
  void stop() { timed_ = {watch_.elapsed(), cpu() - cpu_at_start_}; }
  Timed timed() const { return timed_; }

 private:
  Micros cpu() const {
    return micros_on(daemon_) + micros_on(CLOCK_PROCESS_CPUTIME_ID) + micros_of_children();
  }

  clockid_t daemon_;
  Micros cpu_at_start_ = 0;
  Stopwatch watch_;
  Timed timed_;
};

Site::Site(Bench& bench, const std::string& name)
    : bench_(bench), daemon_(bench, "{}", name), clock_(daemon_clock()) {
  curl_easy_setopt(http_.get(), CURLOPT_UNIX_SOCKET_PATH,
                   socket_paths(daemon_.address()).front().c_str());
  curl_easy_setopt(http_.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(http_.get(), CURLOPT_BUFFERSIZE, 512L * 1024);
  curl_easy_setopt(http_.get(), CURLOPT_WRITEFUNCTION, append_to);
}

clockid_t Site::daemon_clock() {
  Client& client = daemon_.client();
  const auto pid = static_cast<pid_t>(client.send(client.store().pingRequest()).result().getPid());
  clockid_t clock{};
  check(::clock_getcpuclockid(pid, &clock) == 0, "the daemon has a CPU clock");
  return clock;
}

std::string Site::call(const Call& call) {
  Meter meter(clock_);
  std::string answer = over_rpc(call, meter);
  check(!answer.starts_with(R"({"error":)") && !answer.starts_with(R"({"message":)"),
        fmt::format("{} succeeds, not {}", call.operation, utf8_prefix(answer, 300)));
  return answer;
}

std::string Site::over_rpc(const Call& call, Meter& meter) {
  const auto operation = std::ranges::find(operations_, call.operation, &wire::Operation::name);
  check(operation != operations_.end(), "there is an operation " + call.operation);
  auto store =
      daemon_.client().store().castAs<capnp::DynamicCapability>(capnp::Schema::from<wire::Store>());
  std::vector<gateway::Response> replies;
  std::vector<capnp::DynamicStruct::Reader> pages;
  do {
    auto request = store.newRequest(operation->method);
    wire::from_json(call.arguments, "the row", request);
    if (pages.empty()) meter.start();
    if (!pages.empty()) request.set("page", pages.back().get("next"));
    const auto& reply = replies.emplace_back(request.send().wait(bench_.io.waitScope));
    meter.stop();
    if (!reply.has("ok")) return gateway::Answer::of(reply).json;
    pages.push_back(reply.get("ok").as<capnp::DynamicStruct>());
  } while (pages.back().getSchema().findFieldByName("next") != nullptr && pages.back().has("next"));
  return wire::to_json(pages);
}

std::string Site::over_http(const Call& call, Meter& meter) {
  std::string answer;
  curl_easy_setopt(http_.get(), CURLOPT_URL, ("http://localhost/v1/" + call.operation).c_str());
  curl_easy_setopt(http_.get(), CURLOPT_POSTFIELDS, call.arguments.c_str());
  curl_easy_setopt(http_.get(), CURLOPT_WRITEDATA, &answer);
  meter.start();
  const CURLcode code = curl_easy_perform(http_.get());
  meter.stop();
  check(code == CURLE_OK, fmt::format("HTTP answers, not: {}", curl_easy_strerror(code)));
  return answer;
}

std::string Site::over_mcp(const Call& tool, Meter& meter) {
  const std::string message = fmt::format(
      R"({{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{}","arguments":{}}}}})",
      tool.operation, tool.arguments);
  auto request = daemon_.client().store().mcpRequest();
  request.setMessage(wire::text(message));
  meter.start();
  const auto reply = daemon_.client().send(kj::mv(request));
  meter.stop();
  const json::View answer(wire::view(reply.result().getMessage()));
  const json::View content = answer["result"]["structuredContent"];
  return std::string(content ? content.raw() : answer.raw());
}

std::string Site::fill_in(std::string_view text) const {
  std::string filled;
  for (size_t start = 0; (start = text.find('$')) != std::string_view::npos;) {
    const size_t end =
        std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz", start + 1), text.size());
    const auto word = words_.find(text.substr(start, end - start));
    check(word != words_.end(), fmt::format("{} is defined", text.substr(start, end - start)));
    filled.append(text.substr(0, start)).append(word->second);
    text.remove_prefix(end);
  }
  return filled.append(text);
}

// Empty if the row has none that can be run.
Command Site::command_for(const Row& row, const Call& call) {
  if (row.command.find("$input") != std::string::npos) {
    define("input", bench_.scratch.write("input", call.arguments));
  }
  Command command{bench_.programs + "/ctxvc"};
  if (!call.operation.empty()) command.emplace_back("--json");
  std::istringstream words(row.command);
  for (std::string word; words >> word;) {
    if (command.emplace_back(fill_in(word)).size() > kWordBytesMax) return {};
  }
  return command;
}

std::optional<Timed> Site::time(const Row& row, Via via, bool cold) {
  const Call& asked = via == Via::kMcp ? row.tool : row.call;
  if ((via == Via::kCli ? row.command : asked.operation).empty()) return std::nullopt;
  const std::string path = daemon_.data_folder() + ".out";
  define("path", path);
  // Erasures would wait for ever to reach the ledger of a backup folder that is gone.
  if (std::filesystem::exists(path + "/ledger"))
    call(fill_in(Call{"backup", R"({"folder":"$path","release":true})"}));
  std::filesystem::remove_all(path);
  define("i", std::to_string(++calls_));
  for (const Call& step : row.before) {
    const std::string answer = call(fill_in(step));
    for (const json::Member& member : json::View(answer).members()) {
      if (member.value.is_string()) define(member.key, member.value.text());
    }
  }
  const Call filled = fill_in(asked);
  const Command command = via == Via::kCli ? command_for(row, filled) : Command();
  if (via == Via::kCli && command.empty()) return std::nullopt;
  if (cold) {
    daemon_.restart();
    clock_ = daemon_clock();
  }

  Meter meter(clock_);
  std::string answer;
  if (via == Via::kRpc) answer = over_rpc(filled, meter);
  if (via == Via::kHttp) answer = over_http(filled, meter);
  if (via == Via::kMcp) answer = over_mcp(filled, meter);
  if (via == Via::kCli) {
    answer = output_of(command, {"CTXVC_ADDRESS=" + daemon_.address()});
    meter.stop();
  }

  const bool own_words = via == Via::kMcp && !row.tool_expected.empty();
  const std::string expected = fill_in(own_words ? row.tool_expected : row.expected);
  check(!expected.empty() && answer.find(expected) != std::string::npos,
        fmt::format("{} is in {}", in_quotes(expected), utf8_prefix(answer, 300)));
  Timed timed = meter.timed();
  timed.bytes = filled.arguments.size() + answer.size();
  return timed;
}

}  // namespace ctxvc::bench
