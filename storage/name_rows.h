#pragma once

#include <string_view>

#include "base/bytes.h"

// The rows whose keys start with `N` list names, each with an id. A key holds no user's text, so
// the keys can't put the names in order. Each back end keeps its own index of them instead.
namespace ctxvc::storage::name_rows {

inline constexpr char kFirstKey[] = "N", kEndKey[] = "O";
inline constexpr size_t kIdBytes = 16;

struct Entry {
  std::string_view name;
  std::string_view id;
};

inline void append(Encoder& row, const Entry& entry) { row.text(entry.name).bytes(entry.id); }

// Throws kDamaged if the row is malformed.
template <typename Visit>
void for_each_entry(std::string_view row, const Visit& visit) {
  for (Decoder in(row); !in.done();) visit(Entry{in.text(), in.bytes(kIdBytes)});
}

// What an index takes from a row. A store must accept any bytes, so the malformed part of a row
// counts as one empty name, which sorts first and tells a reader that names are missing.
template <typename Visit>
void for_each_indexed(std::string_view row, const Visit& visit) {
  try {
    for_each_entry(row, visit);
  } catch (const Error&) {
    visit(Entry{"", std::string_view("malformed row...", kIdBytes)});
  }
}

}  // namespace ctxvc::storage::name_rows
