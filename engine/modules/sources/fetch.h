#pragma once

#include <span>

#include "base/http_client/client.h"
#include "engine/context/writing/ruled_draft.h"
#include "engine/modules/sources/endpoint.h"
#include "engine/modules/sources/rules.h"

namespace ctxvc::sources {

// One request to a source. It is made under the context's lock, sent without it, and then applied
// to whatever the head has become. Both `refresh` and the schedule work this way.
struct Fetch {
  policy::Source source;
  std::vector<Input> inputs;
  Time time;
  Serial last_serial;  // Of the context, at that time.

  std::optional<http_client::Request> request;
  std::string obstacle;  // Why there is no request.
};

Fetch prepare(const Reading& reading, policy::Source source, const Endpoints& endpoints);
std::vector<http_client::Request> requests_of(std::span<const Fetch> fetches);

struct FieldReport {
  enum class Status { kFresh, kFallback, kUnavailable };

  std::string key;
  std::string source;
  Status status = Status::kUnavailable;
  std::string problem;  // It may quote a user's text.
};

// Says that a fact need not be written again for a reply that only repeats it.
using MayStay = std::function<bool(const policy::Source&, const std::string& key, const Fact&)>;

// Offers each field that came and that the rules allow, and marks the last good values of the
// others as fallbacks. `replies` answer `requests_of(fetches)`.
std::vector<FieldReport> apply(RuledDraft& draft, std::span<const Fetch> fetches,
                               std::span<const http_client::Reply> replies,
                               const MayStay& may_stay = {});

// How a field stands, with no word on why.
FieldReport report_on(const Reading& reading, const policy::Source& source, const std::string& key);

}  // namespace ctxvc::sources
