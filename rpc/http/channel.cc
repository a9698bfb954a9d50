#include "rpc/http/channel.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/limits.h"
#include "base/text.h"

namespace ctxvc::http {
namespace {

constexpr size_t kDroppedBytesMax = 2 * limits::kRequestBytesMax;
constexpr size_t kHeadBytesMax = 64 * 1024;
constexpr size_t kReadBytes = 4 * 1024;
constexpr size_t kStepsInARowMax = 128;
constexpr size_t kTrailerLinesMax = 64;
constexpr auto kCloseWaitMax = 5 * kj::SECONDS;
constexpr auto kIdleMax = 120 * kj::SECONDS;
constexpr auto kPause = 5 * kj::MILLISECONDS;

Refusal malformed(std::string_view why) {
  return {400, ErrorCode::kInvalid, fmt::format("the request is not valid HTTP: {}", why)};
}

Refusal cut_short() { return malformed("it ends too early"); }

Refusal too_large() {
  return {413, ErrorCode::kInvalid,
          fmt::format("the body is over the limit of {} MiB; split it into several commits",
                      limits::kRequestBytesMax / limits::kMiB)};
}

Refusal head_too_large() {
  return {431, ErrorCode::kInvalid,
          fmt::format("the headers are over the limit of {} KiB", kHeadBytesMax / 1024)};
}

kj::Promise<void> hang_up() {
  return kj::Exception(kj::Exception::Type::DISCONNECTED, __FILE__, __LINE__);
}

// Parses a size, which must be only digits. One that overflows reads as SIZE_MAX.
std::optional<size_t> size_in(std::string_view digits, int base) {
  size_t size = SIZE_MAX;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size, base);
  return end == digits.end() && !digits.empty() ? std::optional(size) : std::nullopt;
}

std::string_view trimmed(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

bool starts_in_any_case(std::string_view text, std::string_view start) {
  return text.size() >= start.size() && ::strncasecmp(text.data(), start.data(), start.size()) == 0;
}

// KJ joins the values of a repeated header and drops empty ones, so this counts in the raw head.
size_t count_host_lines(std::string_view head) {
  constexpr std::string_view kName = "Host";
  size_t count = 0;
  for (size_t end = 0; (end = head.find('\n')) != std::string_view::npos;) {
    head.remove_prefix(end + 1);
    if (!starts_in_any_case(head, kName)) continue;
    const size_t next = head.find_first_not_of(" \t", kName.size());
    if (next != std::string_view::npos && head[next] == ':') ++count;
  }
  return count;
}

// Refuses only what could be read as either of two hosts: a list, or a user's name before the host.
// Clients of a Unix socket make up a host in many ways, such as from the socket's path.
bool is_one_host(std::string_view host) {
  return host.find_first_of(" \t@") == std::string_view::npos;
}

kj::StringPtr phrase_of(unsigned status) {
  constexpr std::array<std::pair<unsigned, const char*>, 13> kPhrases = {
      {{200, "OK"},
       {202, "Accepted"},
       {400, "Bad Request"},
       {401, "Unauthorized"},
       {403, "Forbidden"},
       {404, "Not Found"},
       {405, "Method Not Allowed"},
       {408, "Request Timeout"},
       {409, "Conflict"},
       {413, "Content Too Large"},
       {431, "Request Header Fields Too Large"},
       {500, "Internal Server Error"},
       {503, "Service Unavailable"}}};
  for (const auto& [code, phrase] : kPhrases) {
    if (code == status) return phrase;
  }
  return "";
}

// `framing` is further header lines.
std::string head_of(unsigned status, const kj::HttpHeaders& with, std::string_view framing) {
  std::string head = with.serializeResponse(status, phrase_of(status)).cStr();
  return head.insert(head.size() - 2, framing);
}

}  // namespace

Refusal overloaded() {
  return {503, ErrorCode::kUnavailable, "the daemon is overloaded; try again later"};
}

Channel::Channel(Commons& commons, kj::Own<kj::AsyncIoStream> stream)
    : commons_(commons), stream_(kj::mv(stream)), headers_(commons.table) {}

kj::Promise<void> Channel::refuse(Refusal refusal) {
  refusal_ = std::move(refusal);
  return hang_up();
}

// The event loop serves other connections, and advances its clock, only when this one waits. So if
// a peer keeps its socket full of requests or chunks, this inserts a pause.
kj::Promise<void> Channel::pace() {
  const kj::TimePoint now = commons_.timer.now();
  steps_in_a_row_ = std::exchange(last_step_, now) == now ? steps_in_a_row_ + 1 : 0;
  if (steps_in_a_row_ < kStepsInARowMax) return kj::READY_NOW;
  return commons_.timer.afterDelay(kPause);
}

kj::Promise<void> Channel::in_time(kj::Promise<void> reading) {
  return reading.exclusiveJoin(commons_.timer.atTime(deadline_).then([this] {
    return refuse({408, ErrorCode::kUnavailable, "the request took too long to arrive"});
  }));
}

kj::Promise<void> Channel::read_more() {
  auto buffer = kj::heapArray<char>(kReadBytes);
  auto read = stream_->tryRead(buffer.begin(), 1, buffer.size());
  return read.then([this, buffer = kj::mv(buffer)](size_t got) -> kj::Promise<void> {
    if (got == 0) return head_.empty() && unread_.empty() ? hang_up() : refuse(cut_short());
    unread_.append(buffer.begin(), got);
    return kj::READY_NOW;
  });
}

kj::Promise<void> Channel::read_head() {
  body_charge_.force(0);
  headers_.clear();
  head_.clear();
  method_ = kj::HttpMethod::POST;
  host_ = path_ = query_ = {};
  is_read_ = false;
  const auto wait_max = std::exchange(is_new_, false) ? commons_.patience : kIdleMax;
  auto started = pace();
  if (unread_.empty()) {
    started = commons_.timer.timeoutAfter(wait_max, started.then([this] { return read_more(); }));
  }
  return started.then([this] {
    renew_deadline();
    auto read = rest_of_head(0);
    return head_.empty() ? in_time(kj::mv(read)) : kj::mv(read);
  });
}

kj::Promise<void> Channel::rest_of_head(size_t searched) {
  unread_.erase(0, unread_.find_first_not_of("\r\n"));
  for (size_t at = searched; (at = unread_.find('\n', at)) < kHeadBytesMax; ++at) {
    const std::string_view before(unread_.data(), at);
    if (!before.ends_with('\n') && !before.ends_with("\n\r")) continue;
    head_.assign(unread_, 0, at + 1);
    unread_.erase(0, at + 1);
    return parse_head();
  }
  if (unread_.size() >= kHeadBytesMax) return refuse(head_too_large());
  return read_more().then([this, searched = unread_.size()] { return rest_of_head(searched); });
}

kj::Promise<void> Channel::parse_head() {
  const std::string_view line = trimmed(std::string_view(head_).substr(0, head_.find('\n')));
  is_http_1_0_ = line.ends_with(" HTTP/1.0");
  if (!is_http_1_0_ && !line.ends_with(" HTTP/1.1")) {
    return refuse(malformed("its first line must be like POST /v1/show HTTP/1.1"));
  }
  if (head_.find('\0') != std::string::npos) return refuse(malformed("a header holds a NUL"));
  const size_t host_lines = count_host_lines(head_);
  // KJ wants the last header's line break, and not the empty line.
  auto parsed =
      headers_.tryParseRequest({head_.data(), head_.size() - (head_.ends_with("\r\n") ? 2 : 1)});
  if (parsed.is<kj::HttpHeaders::ProtocolError>()) {
    return refuse(malformed(parsed.get<kj::HttpHeaders::ProtocolError>().description.cStr()));
  }
  method_ = parsed.get<kj::HttpHeaders::Request>().method;
  host_ = header("Host");
  if (host_lines > 1 || (host_lines == 0 && !is_http_1_0_) || !is_one_host(host_)) {
    return refuse(malformed("it must have one Host header, like `Host: localhost`"));
  }
  keeps_alive_ =
      !is_http_1_0_ && ascii_lower(header("Connection")).find("close") == std::string::npos;
  return parse_target(parsed.get<kj::HttpHeaders::Request>().url.cStr());
}

// A target may be a whole URL, whose host then counts in place of the header (RFC 9112, 3.2.2).
kj::Promise<void> Channel::parse_target(std::string_view target) {
  if (starts_in_any_case(target, "http://") || starts_in_any_case(target, "https://")) {
    target.remove_prefix(target.find("//") + 2);
    host_ = target.substr(0, target.find_first_of("/?#"));
    if (host_.empty() || !is_one_host(host_)) {
      return refuse(malformed("a URL in its first line must have a host, and no user's name"));
    }
    target.remove_prefix(host_.size());
  }
  const size_t mark = std::min(target.find('?'), target.size());
  path_ = mark == 0 ? "/" : target.substr(0, mark);
  query_ = target.substr(std::min(mark + 1, target.size()));
  return kj::READY_NOW;
}

void Channel::for_each_header(
    const std::function<void(std::string_view, std::string_view)>& visit) const {
  headers_.forEach([&](kj::StringPtr name, kj::StringPtr value) {
    visit({name.begin(), name.size()}, trimmed({value.begin(), value.size()}));
  });
}

std::string_view Channel::header(std::string_view name) const {
  std::string_view found;
  for_each_header([&](std::string_view each, std::string_view value) {
    if (each.size() == name.size() && starts_in_any_case(each, name)) found = value;
  });
  return found;
}

kj::Promise<void> Channel::read_body(std::string& body) {
  const std::string_view length = header("Content-Length");
  const std::string coding = ascii_lower(header("Transfer-Encoding"));
  const std::optional<size_t> size = length.empty() ? 0 : size_in(length, 10);
  if (!size || (!coding.empty() && (coding != "chunked" || !length.empty()))) {
    return refuse(malformed("give one plain Content-Length, or chunks, and not both"));
  }
  if (*size > limits::kRequestBytesMax) return refuse(too_large());
  if (!header("Content-Encoding").empty() &&
      ascii_lower(header("Content-Encoding")) != "identity") {
    return refuse({400, ErrorCode::kInvalid, "send the body without a Content-Encoding"});
  }
  renew_deadline();
  auto read = [this, &body, size = *size, is_chunked = !coding.empty()] {
    return (is_chunked ? read_chunks(body) : read_bytes(body, size)).then([this] {
      is_read_ = true;
    });
  };
  if (is_http_1_0_ || ascii_lower(header("Expect")) != "100-continue") return read();
  return write("HTTP/1.1 100 Continue\r\n\r\n").then(kj::mv(read));
}

kj::Promise<std::string> Channel::read_line() {
  const size_t end = unread_.find('\n');
  if (end != std::string::npos) {
    std::string line = unread_.substr(0, end + 1);
    unread_.erase(0, end + 1);
    if (line.find('\r') == line.size() - 2 && end > 0) return line.substr(0, end - 1);
  }
  auto more = end == std::string::npos && unread_.size() < kReadBytes
                  ? in_time(read_more())
                  : refuse(malformed("a line between its chunks must be short, and end with CRLF"));
  return more.then([this] { return read_line(); });
}

kj::Promise<void> Channel::read_chunks(std::string& body) {
  return read_line().then([this, &body](const std::string& line) {
    const auto size = size_in(trimmed(std::string_view(line).substr(0, line.find(';'))), 16);
    if (!size) return refuse(malformed("a chunk must start with its size in hexadecimal"));
    if (*size > limits::kRequestBytesMax - body.size()) return refuse(too_large());
    if (*size == 0) return read_trailer(0);
    return read_bytes(body, *size)
        .then([this] { return pace(); })
        .then([this] { return read_line(); })
        .then([this, &body](const std::string& rest) {
          return rest.empty() ? read_chunks(body)
                              : refuse(malformed("a chunk is longer than its size"));
        });
  });
}

kj::Promise<void> Channel::read_trailer(size_t lines) {
  if (lines > kTrailerLinesMax) return refuse(head_too_large());
  return read_line().then([this, lines](const std::string& line) {
    return line.empty() ? kj::Promise<void>(kj::READY_NOW) : read_trailer(lines + 1);
  });
}

// Memory is reserved as bytes arrive, not for the length that the peer declares.
kj::Promise<void> Channel::read_bytes(std::string& body, size_t count) {
  const size_t at_hand = std::min(count, unread_.size());
  body.append(unread_, 0, at_hand);
  unread_.erase(0, at_hand);
  const size_t had = body.size();
  const size_t wanted = std::min(count - at_hand, std::clamp(had, 4 * kReadBytes, limits::kMiB));
  if ((had - at_hand) / limits::kMiB != (had + wanted) / limits::kMiB) renew_deadline();
  if (!body_charge_.try_resize(commons_.budget.cost_of_request(had + wanted)))
    return refuse({503, ErrorCode::kUnavailable, kMemoryBudgetIsFull});
  if (wanted == 0) return kj::READY_NOW;
  body.resize(had + wanted);
  auto filled =
      stream_->tryRead(body.data() + had, wanted, wanted).then([this, wanted](size_t got) {
        return got < wanted ? refuse(cut_short()) : kj::Promise<void>(kj::READY_NOW);
      });
  return in_time(kj::mv(filled)).then([this, &body, rest = count - at_hand - wanted] {
    return read_bytes(body, rest);
  });
}

kj::Promise<void> Channel::write(std::string text) {
  auto kept = kj::heap<std::pair<std::string, MemoryCharge>>(std::move(text), commons_.budget);
  kept->second.force(kept->first.size());
  auto written = write_rest(kept->first);
  return written.attach(kj::mv(kept));
}

kj::Promise<void> Channel::write_rest(std::string_view text) {
  const size_t size = std::min(text.size(), limits::kMiB);
  auto written = commons_.timer.timeoutAfter(commons_.patience, stream_->write(text.data(), size));
  if (size == text.size()) return written;
  return written.then([this, rest = text.substr(size)] { return write_rest(rest); });
}

kj::Promise<void> Channel::send(unsigned status, const kj::HttpHeaders& with, std::string content) {
  std::string head = head_of(status, with,
                             fmt::format("Content-Length: {}\r\n{}", content.size(),
                                         is_reusable() ? "" : "Connection: close\r\n"));
  if (method_ == kj::HttpMethod::HEAD) return write(std::move(head));
  if (content.size() < limits::kMiB) return write(std::move(head += content));
  return write(std::move(head)).then([this, content = std::move(content)]() mutable {
    return write(std::move(content));
  });
}

kj::Promise<void> Channel::start_stream(const kj::HttpHeaders& with) {
  // Otherwise nginx holds events back until it has a buffer full of them.
  return write(head_of(
      200, with,
      fmt::format("X-Accel-Buffering: no\r\n{}{}", is_reusable() ? "" : "Connection: close\r\n",
                  is_http_1_0_ ? "" : "Transfer-Encoding: chunked\r\n")));
}

kj::Promise<void> Channel::send_part(std::string text) {
  if (!is_http_1_0_) text = fmt::format("{:x}\r\n{}\r\n", text.size(), text);
  return text.empty() ? kj::Promise<void>(kj::READY_NOW) : write(std::move(text));
}

kj::Promise<void> Channel::when_closed() {
  if (unread_.size() >= kHeadBytesMax) return kj::NEVER_DONE;
  auto buffer = kj::heapArray<char>(kReadBytes);
  auto read = stream_->tryRead(buffer.begin(), 1, buffer.size());
  return read.then([this, buffer = kj::mv(buffer)](size_t got) {
    unread_.append(buffer.begin(), got);
    return got == 0 ? kj::Promise<void>(kj::READY_NOW) : when_closed();
  });
}

kj::Promise<void> Channel::discard_input() {
  unread_.resize(4 * kReadBytes);
  return stream_->tryRead(unread_.data(), 1, unread_.size()).then([this](size_t got) {
    dropped_bytes_ += got;
    return got == 0 || dropped_bytes_ > kDroppedBytesMax ? kj::Promise<void>(kj::READY_NOW)
                                                         : discard_input();
  });
}

kj::Promise<void> Channel::close() {
  body_charge_.force(0);
  stream_->shutdownWrite();
  return discard_input().exclusiveJoin(commons_.timer.afterDelay(kCloseWaitMax));
}

}  // namespace ctxvc::http
