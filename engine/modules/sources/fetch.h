#pragma once

#include <span>

#include "base/http_client/client.h"
#include "engine/context/writing/ruled_draft.h"
#include "engine/modules/sources/endpoint.h"
#include "engine/modules/sources/rules.h"

namespace ctxvc::sources {

// One request to a source. It is prepared under the context's lock and sent without the lock, and
// its reply is applied to the head as it is by then. Both `refresh` and the schedule work this way.
struct Fetch {
  policy::Source source;
  std::vector<Input> inputs;
  Time time;
  Serial last_serial;  // The context's last serial at `time`.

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

// Returns true if a fact need not be written again when a reply only repeats its value.
using MayStay = std::function<bool(const policy::Source&, const std::string& key, const Fact&)>;

// Offers each fetched value that the policy allows. For the other fields, it marks the last good
// value as a fallback. `replies` are the answers to `requests_of(fetches)`.
std::vector<FieldReport> apply(RuledDraft& draft, std::span<const Fetch> fetches,
                               std::span<const http_client::Reply> replies,
                               const MayStay& may_stay = {});

// The field's current status. The report's `problem` is left empty.
FieldReport report_on(const Reading& reading, const policy::Source& source, const std::string& key);

}  // namespace ctxvc::sources
