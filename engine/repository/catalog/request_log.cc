#include "engine/repository/catalog/request_log.h"

#include "engine/repository/catalog/request_row.h"
#include "engine/repository/format/keys.h"

namespace ctxvc {
namespace {

int64_t day_of(Time time) {
  return std::chrono::floor<std::chrono::days>(time.time_since_epoch()).count();
}

// The day comes first in the key, so that old days' records can be erased as one range.
std::string key_of(int64_t day, std::string_view hash) {
  return keys::start(keys::Table::kRequests).fixed(std::max<int64_t>(day, 0)).bytes(hash).take();
}

// The first day after `after` that has records. Days after today have any only if the clock has
// gone back, as it may by years at a reboot.
std::optional<int64_t> next_day_in_use(storage::Store& store, int64_t after) {
  std::optional<int64_t> day;
  store.scan({key_of(after + 1, ""), key_of(INT64_MAX, "")},
             [&](std::string_view key, std::string_view) {
               day = Decoder(key.substr(1)).fixed();
               return false;
             });
  return day;
}

}  // namespace

RequestRecord decode_request(std::string_view row) {
  Decoder in(row);
  RequestRecord record{in.id<ContextId>(), Serial{in.number()}, Serial{in.number()},
                       in.id<CommitId>(),  in.number(),         in.number(),
                       in.fixed()};
  record.is_of_format_1 = in.done();
  if (record.is_of_format_1) return record;
  record.lasting_fingerprint = in.fixed();
  record.detectors = in.number();
  return record;
}

std::string RequestLog::hash(std::string_view context, std::string_view request_id) const {
  const Digest digest = sha256({salt_.view(), Encoder().text(context).take(), request_id});
  return std::string(digest.view().substr(0, 16));
}

std::optional<RequestRecord> RequestLog::find(std::string_view context, std::string_view request_id,
                                              Time now) const {
  const std::string hashed = hash(context, request_id);
  const int64_t today = day_of(now);
  for (std::optional<int64_t> day = today - 1; day;
       day = *day < today ? today : next_day_in_use(store_, *day)) {
    if (const auto row = store_.get(key_of(*day, hashed))) {
      return decode_request(*row);
    }
  }
  return std::nullopt;
}

void RequestLog::add(Context& context, std::string_view request_id, const RequestRecord& record,
                     Time now, bool replaces) const {
  const std::string hashed = hash(context.name(), request_id);
  const int64_t today = day_of(now);
  if (store_.is_shared() && !replaces) {
    for (const int64_t day : {today - 1, today, today + 1}) {
      context.batch().require(key_of(day, hashed), std::nullopt);
    }
  }
  Encoder row;
  row.bytes(record.context.view()).number(raw(record.branch)).number(raw(record.serial));
  row.bytes(record.commit.view());
  row.number(record.turn).number(record.epoch).fixed(record.fingerprint);
  row.fixed(record.lasting_fingerprint).number(record.detectors.to_ulong());
  context.batch().put(key_of(today, hashed), row.take());
}

bool RequestLog::conditions_suffice(Time now) const { return last_day_in_use_ <= day_of(now) + 1; }

void RequestLog::remove_old(Time now) const {
  if (store_.is_shared()) {
    last_day_in_use_ = next_day_in_use(store_, day_of(now) + 1) ? INT64_MAX : day_of(now) + 1;
  }
  const storage::Range old{key_of(0, ""), key_of(day_of(now) - 1, "")};
  if (!store_.has_any(old)) return;
  storage::Batch batch{.makes_room = true};
  batch.erase(old);
  std::ignore = store_.write(batch);
}

}  // namespace ctxvc
