#include "cli/remote.h"

#include <kj/io.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "base/json.h"
#include "base/json_view.h"
#include "base/limits.h"
#include "cli/system.h"
#include "rpc/wire/error_code.h"
#include "rpc/wire/field_form.h"
#include "rpc/wire/json_form.h"

namespace ctxvc::cli {
namespace {

// A page can end with a record of 128 MiB, and base64 adds a third.
constexpr size_t kAnswerBytesMax = 192 * limits::kMiB;

// A file in memory that a child can open, so that no token is in its arguments or on a disk.
class Scratch {
 public:
  explicit Scratch(std::string_view content = {}) : file_(::memfd_create("ctxvc", 0)) {
    if (file_.get() < 0 || !write_all(file_, content)) {
      fail(ErrorCode::kFailed, "can't make a file in memory: {}", std::strerror(errno));
    }
  }
  std::string path() const { return fmt::format("/dev/fd/{}", file_.get()); }

 private:
  kj::AutoCloseFd file_;
};

std::string headers() {
  std::string lines = "Content-Type: application/json\n";
  if (const std::optional<std::string> token = environment("CTXVC_TOKEN")) {
    if (!std::ranges::all_of(*token, [](char c) { return c > ' ' && c < '\x7F'; })) {
      refuse("$CTXVC_TOKEN has a space or a control character; set it to the token alone");
    }
    lines += fmt::format("Authorization: Bearer {}\n", *token);
  }
  return lines;
}

}  // namespace

Remote::Remote(kj::AsyncIoContext& io, std::string address) : address_(std::move(address)) {
  if (address_.starts_with("unix:")) {
    client_ = std::make_unique<Client>(io, address_);
  } else if (!address_.starts_with("http://") && !address_.starts_with("https://")) {
    refuse("{} is not an address; write unix:PATH or https://HOST:PORT", in_quotes(address_));
  }
  while (address_.ends_with('/')) address_.pop_back();
}

void Remote::post(std::string_view operation, capnp::DynamicStruct::Reader request,
                  capnp::DynamicStruct::Builder outcome) const {
  const Scratch head(headers());
  const Scratch body(wire::to_json(request));
  const Scratch answer;
  const int status = supervise(
      {.words = {"curl", "--disable", "--silent", "--show-error", "--globoff", "--connect-timeout",
                 "30", "--max-time", "1800", "--max-filesize", std::to_string(kAnswerBytesMax),
                 "--header", "@" + head.path(), "--data-binary", "@" + body.path(), "--output",
                 answer.path(), "--url", fmt::format("{}/v1/{}", address_, operation)}});
  if (!WIFEXITED(status) || WEXITSTATUS(status) != 0) {
    fail(ErrorCode::kUnavailable, "no answer from {}, as curl {}; it is safe to try again",
         in_quotes(address_), describe_exit(status));
  }
  const std::string text = read_input(answer.path(), kAnswerBytesMax);
  if (json::check(text)) {
    fail(ErrorCode::kUnavailable, "{} doesn't answer as ctxvcd does: {}", in_quotes(address_),
         in_quotes(text));
  }
  const json::View document(text);
  if (const json::View error = document["error"]) {
    const auto code =
        wire::enumerant_named(capnp::Schema::from<wire::Failure::Code>(), error["code"].text());
    const bool lacks_token = error["code"].text() == "denied" && !environment("CTXVC_TOKEN");
    fail(wire::from_wire(static_cast<wire::Failure::Code>(code.getOrdinal())), "{}{}",
         error["message"].text(), lacks_token ? "; set $CTXVC_TOKEN" : "");
  }
  // Of these calls' answers, only a conflict has a message.
  wire::from_json(text, "the daemon's answer",
                  outcome.init(document["message"] ? "conflict" : "ok").as<capnp::DynamicStruct>());
}

}  // namespace ctxvc::cli
