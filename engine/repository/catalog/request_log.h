#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "engine/repository/history/context.h"
#include "engine/text/redaction/detectors.h"

namespace ctxvc {

// What a write with a request id came to. It outlives the context, so it holds no user's text.
struct RequestRecord {
  ContextId context;
  Serial branch;  // The ref that was written to, if any.
  Serial serial;  // The commit that was made, if any.
  CommitId commit;
  uint64_t turn;
  uint64_t epoch;
  // Of the request: under that epoch's salt, and under the salts of its own commit and values,
  // which outlast the erasure of others. Zero for none.
  uint64_t fingerprint = 0;
  uint64_t lasting_fingerprint = 0;
  privacy::Detectors detectors;  // What these find in the request is left out of both.
  bool is_of_format_1 = false;   // Its fingerprint leaves out the commit's message and metadata.
};

// Remembers request ids for the rest of their day and all of the next. Thread-safe.
class RequestLog {
 public:
  RequestLog(storage::Store& store, const Salt& store_salt) : store_(store), salt_(store_salt) {}

  std::optional<RequestRecord> find(std::string_view context, std::string_view request_id,
                                    Time now) const;
  // Joins the context's batch, so that the write and its record are one step. On a shared store,
  // the batch fails if the id has a record of yesterday, today or tomorrow, unless `replaces`.
  void add(Context& context, std::string_view request_id, const RequestRecord& record, Time now,
           bool replaces) const;
  // Whether those conditions cover every record, so that a write can do without `find`.
  bool conditions_suffice(Time now) const;
  void remove_old(Time now) const;

 private:
  std::string hash(std::string_view context, std::string_view request_id) const;

  storage::Store& store_;
  Salt salt_;
  mutable std::atomic<int64_t> last_day_in_use_ = INT64_MAX;  // At most, as `remove_old` saw it.
};

}  // namespace ctxvc
