#include "engine/repository/erasure/write_times.h"

#include "engine/repository/history/journal.h"
#include "engine/repository/history/notes.h"

namespace ctxvc {

WriteTimes::WriteTimes(Context& context) {
  const Serial last = context.last_serial();
  context.commits().for_each(last, [&](const Commit& it) { times_.emplace(it.serial, it.time); });
  read_journal(context, Serial::kNone, last, [&](const JournalEntry& entry) {
    times_.emplace(entry.serial, entry.time);
    return true;
  });
  read_all_notes(context, [&](Serial, Serial own, const Note& note) {
    times_.emplace(own, note.time);
    return true;
  });
}

bool WriteTimes::is_after(ValueId id, Time time) const {
  const auto written = times_.find(writer_of(id));
  return written != times_.end() && written->second > time;
}

}  // namespace ctxvc
