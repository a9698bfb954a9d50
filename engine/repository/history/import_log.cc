#include "engine/repository/history/import_log.h"

#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"

namespace ctxvc {

uint64_t ImportLog::size() const { return context_.header().imported; }

bool ImportLog::has_added() const { return context_.header().import_has_added; }

ImportLog::Entry ImportLog::at(uint64_t position) const {
  const std::string row =
      context_.rows().get(keys::of(context_.id(), keys::Row::kImported, position)).value_or("");
  Decoder in(row);
  return {MessageId{in.fixed()}, ValueId{in.number()}};
}

bool ImportLog::take_event(uint64_t number) {
  if (number <= context_.header().imported_events) return false;
  context_.edit_header().imported_events = number;
  return true;
}

void ImportLog::put(uint64_t position, Entry entry, bool was_added) {
  context_.batch().put(keys::of(context_.id(), keys::Row::kImported, position),
                       Encoder().fixed(raw(entry.message)).number(raw(entry.value)).take());
  Header& header = context_.edit_header();
  header.imported = std::max(header.imported, position + 1);
  header.import_has_added = header.import_has_added || was_added;
}

}  // namespace ctxvc
