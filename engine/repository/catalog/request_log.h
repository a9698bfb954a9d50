#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "engine/repository/history/context.h"
#include "engine/text/redaction/detectors.h"

namespace ctxvc {

// The outcome of a write that had a request id. It outlives the context, so it holds no user's
// text.
struct RequestRecord {
  ContextId context;
  Serial branch;  // The ref that was written to, if any.
  Serial serial;  // The commit that was made, if any.
  CommitId commit;
  uint64_t turn;
  uint64_t epoch;
  // Two fingerprints of the request, or zero where there is none. The first is salted with the
  // epoch's salt. The second is salted with the salts of the write's own commit and values, so it
  // survives the erasure of other values.
  uint64_t fingerprint = 0;
  uint64_t lasting_fingerprint = 0;
  // The text that these detectors find in the request is left out of both fingerprints.
  privacy::Detectors detectors;
  // If set, the fingerprint leaves out the commit's message and metadata.
  bool is_of_format_1 = false;
};

// Remembers request ids for the rest of their day and all of the next. Thread-safe.
class RequestLog {
 public:
  RequestLog(storage::Store& store, const Salt& store_salt) : store_(store), salt_(store_salt) {}

  std::optional<RequestRecord> find(std::string_view context, std::string_view request_id,
                                    Time now) const;
  // Adds the record to the context's batch, so that the write and its record are atomic. On a
  // shared store, unless `replaces` is set, the batch fails if the id already has a record dated
  // yesterday, today or tomorrow.
  void add(Context& context, std::string_view request_id, const RequestRecord& record, Time now,
           bool replaces) const;
  // Whether the conditions that `add` sets cover every day that has records, so that a write can
  // skip `find`.
  bool conditions_suffice(Time now) const;
  void remove_old(Time now) const;

 private:
  std::string hash(std::string_view context, std::string_view request_id) const;

  storage::Store& store_;
  Salt salt_;
  // An upper bound on the last day that has records, as of the last `remove_old`.
  mutable std::atomic<int64_t> last_day_in_use_ = INT64_MAX;
};

}  // namespace ctxvc
