#pragma once

#include <string>

#include "base/error.h"
#include "tests/http/peer.h"

namespace ctxvc::testing {

// Sanitizers map terabytes and keep what is freed, so memory can be neither capped nor judged.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#elif defined(__has_feature)
// NOLINTNEXTLINE(misc-redundant-expression): both are 0 in an ordinary build.
constexpr bool kSanitized = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
inline constexpr bool kSanitized = false;
#endif

// A daemon as its operator sees it.
class Operated : public Http {
 protected:
  std::string metrics() const { return local().ask(get_request("/metrics")).body; }

  // `series` is a name with its labels. Throws if there is no such line.
  double metric(const std::string& series) const {
    const std::string page = metrics();
    const size_t at = page.find("\n" + series + " ");
    if (at == std::string::npos) fail(ErrorCode::kFailed, "no {} in {}", series, page);
    return std::stod(page.substr(at + series.size() + 2));
  }

  std::string pid() const { return ok({"ping"})["pid"]; }

  void expect_peak_memory_under(size_t mebibytes) const {
    if (kSanitized) return;
    const std::string status = read_file("/proc/" + pid() + "/status");
    EXPECT_LT(std::stoul(status.substr(status.find("VmHWM:") + 6)) / 1024, mebibytes);
  }

  void append_large(const std::string& context, size_t count, size_t mebibytes) const {
    const std::string body = fmt::format(R"({{"context":"{}","role":"user","text":"{}"}})", context,
                                         std::string(mebibytes << 20, 'x'));
    for (size_t i = 0; i < count; ++i) ASSERT_THAT(post("append", body), answers(200));
  }

  // A write, and a read of it, on new connections.
  void expect_serving() {
    const std::string round = std::to_string(++rounds_);
    EXPECT_THAT(run({"set", "alive", "round", round}), exits(0));
    EXPECT_THAT(post("get", R"({"context":"alive","key":"round"})"),
                answers(200, R"("value":")" + round + "\""));
  }

 private:
  int rounds_ = 0;
};

}  // namespace ctxvc::testing
