#include "engine/modules/sources/endpoint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace ctxvc::sources {
namespace {

constexpr size_t kValueBytesMax = 1024;

// RFC 3986, section 2.3.
bool is_unreserved(char c) {
  return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~';
}

// Many servers decode a path before they resolve its dots, so encoding is not enough.
bool could_leave_segment(const std::string& value) {
  const std::vector<std::string> steps = absl::StrSplit(value, absl::ByAnyChar("/\\;"));
  return value.find_first_not_of("/\\;") == std::string::npos ||
         std::ranges::any_of(steps, [](const auto& step) { return step == "." || step == ".."; });
}

void require_fixed_host(std::string_view text) {
  const std::string lower = ascii_lower(text);
  if (!lower.starts_with("http://") && !lower.starts_with("https://")) {
    refuse("give the whole address, like https://HOST/orders/{{order}}");
  }
  text.remove_prefix(text.find("//") + 2);
  const std::string_view host = text.substr(0, text.find_first_of("/?"));
  if (host.empty() || host.find('{') != std::string_view::npos) {
    refuse("the host must be written out; put parameters only in the path and the query");
  }
}

}  // namespace

UrlTemplate::UrlTemplate(std::string_view text) {
  require_fixed_host(text);
  if (!std::ranges::all_of(text, [](char c) { return absl::ascii_isgraph(c) && c != '#'; })) {
    refuse("it holds a space, a `#` or a character beyond ASCII; percent-encode that");
  }
  for (size_t open = 0; (open = text.find_first_of("{}")) != std::string_view::npos;) {
    const size_t close = text.find('}', open);
    const std::string_view name = text.substr(open + 1, close - open - 1);
    if (text[open] == '}' || close == std::string_view::npos || name.empty() ||
        !std::ranges::all_of(name, is_unreserved)) {
      refuse("its braces don't enclose a name; write a parameter like {{order}}");
    }
    pieces_.push_back({std::string(text.substr(0, open)), std::string(name)});
    text.remove_prefix(close + 1);
  }
  pieces_.push_back({std::string(text)});
}

std::string UrlTemplate::expand(
    const std::function<std::string(const std::string& parameter)>& value_of) const {
  std::string url;
  for (const auto& [text, parameter] : pieces_) {
    url += text;
    if (parameter.empty()) break;
    const std::string value = value_of(parameter);
    if (value.size() > kValueBytesMax) {
      refuse("the value for {} is over the limit of {} bytes", in_quotes(parameter),
             kValueBytesMax);
    }
    if (url.find('?') == std::string::npos && could_leave_segment(value)) {
      refuse("the value for {} is empty or has `.` or `..` as a step, so it can't go into a path",
             in_quotes(parameter));
    }
    for (const char c : value) {
      url += is_unreserved(c) ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
    }
  }
  return url;
}

}  // namespace ctxvc::sources
