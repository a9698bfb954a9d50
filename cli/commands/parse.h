#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/json.h"
#include "base/time.h"
#include "cli/arguments.h"
#include "rpc/wire/field_form.h"
#include "rpc/wire/text.h"
#include "schemas/ctxvc.capnp.h"

// Reads the protocol's values from arguments.
namespace ctxvc::cli {

template <typename Enum>
Enum parse_enum(std::string_view word) {
  return static_cast<Enum>(wire::enumerant_named(capnp::Schema::from<Enum>(), word).getOrdinal());
}

inline constexpr Flag kStrategyFlag = {"strategy", 0, "WAY",
                                       "Settle conflicts: ours, theirs or rules"};
inline constexpr Flag kForceFlag = {"force", 0, "", "Win against a source of higher authority"};
inline constexpr Flag kSourceFlag = {
    "source", 0, "SOURCE", "AUTHORITY:ID, where the authority is user, api, model or web"};
inline constexpr Flag kJsonValueFlag = {"json-value", 0, "", "VALUE is JSON, not text"};

inline constexpr Flag kPrefixFlag = {"prefix", 0, "PREFIX", "Only contexts under it"};
inline constexpr Flag kReadOnlyFlag = {"read-only", 0, "", "No writes"};
inline constexpr Flag kNoMainFlag = {"no-main", 0, "", "Write only to branches other than main"};

// Fills in a grant from --prefix, --read-only, --no-main and --name.
inline void fill_grant(const Arguments& args, wire::Grant::Builder grant) {
  grant.setName(wire::text(args["--name"]));
  grant.setPrefix(wire::text(args["--prefix"]));
  grant.setReadOnly(args.has("--read-only"));
  grant.setNoMain(args.has("--no-main"));
}

// VALUE, as JSON.
inline std::string value_in(const Arguments& args) {
  return args.has("--json-value") ? *args.json("VALUE") : json::quote(args["VALUE"]);
}

inline wire::MergeRequest::Strategy strategy_in(const Arguments& args) {
  using Strategy = wire::MergeRequest::Strategy;
  return args.parsed("--strategy", parse_enum<Strategy>).value_or(Strategy::UNSET);
}

// One end of a span of the past: a time, or a duration back from now. Zero if `flag` is not given.
inline int64_t moment_in(const Arguments& args, std::string_view flag) {
  const auto time = args.parsed(flag, [](std::string_view text) {
    const bool is_time = text.find_first_of("-:/") != std::string_view::npos;
    return is_time ? parse_time(text) : SystemClock().now() - parse_duration(text);
  });
  return time ? std::max<int64_t>(time->time_since_epoch().count(), 1) : 0;
}

// Parses the TTL of a branch or a context. Zero is refused: a user would mean "at once", but the
// protocol reads it as "never".
inline int64_t parse_lifetime(std::string_view text) {
  const int64_t microseconds = parse_duration(text).count();
  if (microseconds == 0) refuse("the duration must be longer than zero");
  return microseconds;
}

}  // namespace ctxvc::cli
