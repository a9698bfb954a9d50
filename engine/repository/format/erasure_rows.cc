#include "engine/repository/format/erasure_rows.h"

#include "engine/repository/format/keys.h"

namespace ctxvc {

std::vector<Erasure> read_erasures(storage::Reader& reader, const ContextId& context) {
  std::vector<Erasure> erasures;
  reader.for_each(keys::under(keys::of(context, keys::Row::kErasure)),
                  [&](std::string_view key, std::string_view row) {
                    erasures.push_back(Erasure::decode(Serial{keys::last_number(key)}, row));
                  });
  return erasures;
}

}  // namespace ctxvc
