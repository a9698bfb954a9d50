#include "engine/repository/format/erasure_rows.h"

#include "engine/repository/format/keys.h"

namespace ctxvc {

std::vector<Erasure> read_erasures(storage::Reader& reader, const ContextId& context) {
  std::vector<Erasure> erasures;
  reader.scan(keys::under(keys::of(context, keys::Row::kErasure)),
              [&](std::string_view key, std::string_view row) {
                erasures.push_back(Erasure::decode(Serial{keys::last_number(key)}, row));
                return true;
              });
  return erasures;
}

}  // namespace ctxvc
