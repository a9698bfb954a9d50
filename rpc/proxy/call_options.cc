#include "rpc/proxy/call_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <kj/encoding.h>

#include <algorithm>
#include <charconv>

#include "base/json_writer.h"
#include "base/text.h"
#include "rpc/http/proxied.h"

namespace ctxvc::proxy {
namespace {

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char it) {
    return absl::ascii_isalnum(it) || marks.find(it) != marks.npos;
  });
}

// These describe one connection, or a body's framing on it.
bool is_hop_by_hop(std::string_view name) {
  return name.starts_with("proxy-") ||
         is_among(name,
                  {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade",
                   "content-length", "content-encoding", "accept-encoding", "host", "expect"});
}

bool is_replayed_header(std::string_view name) {
  return is_among(name, {"anthropic-version", "anthropic-beta", "openai-beta"});
}

// Any other parameter may be a key.
std::string replayed_query(std::string_view query) {
  std::string kept;
  for (const absl::string_view each :
       absl::StrSplit(absl::string_view(query.data(), query.size()), '&')) {
    const std::string part(each);
    if ((part.starts_with("beta=") || part.starts_with("api-version=")) && is_made_of(part, "=-_."))
      kept.append(kept.empty() ? "" : "&").append(part);
  }
  return kept;
}

void read_path(const http::Exchange& exchange, CallOptions& options) {
  const std::string_view rest = exchange.path.substr(http::kProxyPath.size());
  options.provider = rest.substr(0, rest.find('/'));
  options.path = rest.substr(options.provider.size());
  const std::string_view path =
      std::string_view(options.path).substr(options.path.starts_with("/v1/") ? 3 : 0);
  constexpr std::string_view kModel = "/models/";
  const bool posts = exchange.method == kj::HttpMethod::POST;
  options.is_recorded = posts && path == http::path_of(options.api);
  const bool is_served =
      posts
          ? options.is_recorded ||
                is_among(path, {"/messages/count_tokens", "/responses/input_tokens",
                                "/responses/compact", "/embeddings"})
          : exchange.method == kj::HttpMethod::GET &&
                (path == "/models" || (path.starts_with(kModel) && !path.starts_with("/models/.") &&
                                       is_made_of(path.substr(kModel.size()), "-_.:@")));
  if (!is_served) {
    fail(ErrorCode::kNotFound,
         "the proxy doesn't serve {} {}; it passes on only the calls that run a model, count "
         "tokens or "
         "list models",
         kj::str(exchange.method).cStr(), in_quotes(options.path));
  }
}

// Most SDKs send only ASCII in a header, so this takes the form of RFC 8187 too.
std::string decoded_value(std::string_view value) {
  constexpr std::string_view kMark = "utf-8''";
  if (ascii_lower(value.substr(0, kMark.size())) != kMark) return std::string(value);
  const auto decoded = kj::decodeUriComponent({value.begin() + kMark.size(), value.end()});
  return decoded.hadErrors ? "" : std::string(decoded.begin(), decoded.size());
}

void read_own_header(const std::string& name, std::string_view value, CallOptions& options) {
  if (value.empty() || !is_utf8(value))
    refuse("the header {} must have a value; spell one that is not ASCII like UTF-8''Jos%C3%A9",
           in_quotes(name));
  if (name == "ctxvc-context") {
    options.context = value;
  } else if (name == "ctxvc-branch") {
    options.branch = value;
  } else if (name == "ctxvc-inherit") {
    options.inherit = value;
  } else if (name == "ctxvc-recall-from") {
    options.recall_from = value;
  } else if (name == "ctxvc-subject") {
    options.subjects.emplace_back(value);
  } else if (name == "ctxvc-budget") {
    const auto [end, error] = std::from_chars(value.begin(), value.end(), options.budget.emplace());
    if (error != std::errc() || end != value.end() || options.budget == 0U)
      refuse("Ctxvc-Budget is {}; give a number of tokens, in digits", in_quotes(value));
  } else if (name != "ctxvc-token") {
    // A misspelled budget would send the history unmasked.
    constexpr auto kNames = std::to_array<std::string_view>(
        {"ctxvc-context", "ctxvc-budget", "ctxvc-branch", "ctxvc-subject", "ctxvc-recall-from",
         "ctxvc-inherit", "ctxvc-token"});
    refuse("the header {} is unknown; {}", in_quotes(name), suggest(name, kNames));
  }
}

}  // namespace

CallOptions CallOptions::of(const http::Exchange& exchange) {
  CallOptions options{.api = http::api_of(exchange.channel)};
  read_path(exchange, options);
  const bool may_have_own = !exchange.header("Ctxvc-Token").empty();
  exchange.channel.for_each_header([&](std::string_view spelled, std::string_view value) {
    const std::string name = ascii_lower(spelled);
    if (name.starts_with("ctxvc-")) return read_own_header(name, decoded_value(value), options);
    if (is_hop_by_hop(name) || is_among(name, {"cookie", "origin"}) || value.empty()) return;
    if (is_among(name, {"authorization", "x-api-key", "api-key"})) {
      const std::string_view secret = value.substr(value.rfind(' ') + 1);
      if (!may_have_own || secret.starts_with(kTokenPrefix)) return;
      options.own_secrets.emplace_back(secret);
    }
    options.passed_on.emplace_back(name, value);
  });

  if (options.context.empty() &&
      (options.budget || !options.branch.empty() || !options.inherit.empty()))
    refuse(
        "Ctxvc-Budget, Ctxvc-Branch and Ctxvc-Inherit need Ctxvc-Context; name the conversation");
  if (!options.budget && !options.recall_from.empty())
    refuse("Ctxvc-Recall-From needs Ctxvc-Budget, since only a managed call recalls");
  if (options.budget && !options.is_recorded && exchange.method == kj::HttpMethod::POST) {
    refuse(
        "{} can't be managed, so its text would go out unmasked; make this call without "
        "Ctxvc-Budget",
        in_quotes(options.path));
  }
  return options;
}

std::string replayed_members(const Headers& headers, std::string_view query) {
  json::Object kept;
  for (const auto& [name, value] : headers) {
    if (is_replayed_header(name)) kept.add(name, value);
  }
  return json::Object()
      .add_if_any("headers", kept)
      .add_if_any("query", replayed_query(query))
      .json();
}

// Anyone who may commit can write a record, so it is checked again.
std::string add_replayed(json::View call, Headers& headers) {
  for (const auto& [name, value] : call["headers"].members()) {
    if (is_replayed_header(name) && is_made_of(value.text(), "=-_., "))
      headers.emplace_back(name, value.text());
  }
  return replayed_query(call["query"].text());
}

bool is_returned(const Headers::value_type& header) {
  const std::string& name = header.first;
  // The rest would apply to the daemon's origin, or send the caller elsewhere with its token.
  return is_made_of(name, "-_.") &&
         header.second.find_first_of(std::string_view("\r\0", 2)) == std::string::npos &&
         !is_hop_by_hop(name) && !name.starts_with("access-control-") &&
         !name.starts_with("ctxvc-") &&
         !is_among(name, {"set-cookie", "location", "alt-svc", "strict-transport-security",
                          "cache-control", "x-content-type-options", "x-accel-buffering"});
}

}  // namespace ctxvc::proxy
