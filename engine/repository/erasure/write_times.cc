#include "engine/repository/erasure/write_times.h"

#include "engine/repository/format/keys.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/objects/note.h"

namespace ctxvc {

WriteTimes::WriteTimes(Context& context) {
  const Serial last = context.last_serial();
  context.commits().for_each(last, [&](const Commit& it) { times_.emplace(it.serial, it.time); });
  read_journal(context, Serial::kNone, last, [&](const JournalEntry& entry) {
    times_.emplace(entry.serial, entry.time);
    return true;
  });
  context.rows().scan(keys::under(keys::of(context.id(), keys::Row::kNote)),
                      [&](std::string_view key, std::string_view row) {
                        times_.emplace(Serial{keys::last_number(key)}, Note::decode(row).time);
                        return true;
                      });
}

bool WriteTimes::is_after(ValueId id, Time time) const {
  const auto written = times_.find(writer_of(id));
  return written != times_.end() && written->second > time;
}

}  // namespace ctxvc
