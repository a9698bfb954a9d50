#pragma once

#include <capnp/blob.h>

#include <string>
#include <string_view>

// Between Cap'n Proto's text and the standard library's. Both directions keep embedded NULs.
namespace ctxvc::wire {

inline std::string_view view(capnp::Text::Reader text) { return {text.begin(), text.size()}; }
inline std::string copy(capnp::Text::Reader text) { return std::string(view(text)); }

// Borrows `source`, which must outlive the result.
inline capnp::Text::Reader text(const std::string& source) {
  return {source.c_str(), source.size()};
}

inline capnp::Data::Reader data(std::string_view bytes) {
  return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}
inline std::string_view bytes_of(capnp::Data::Reader data) {
  return {data.asChars().begin(), data.size()};
}

}  // namespace ctxvc::wire
