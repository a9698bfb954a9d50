#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace ctxvc::mcp {

// Writes a JSON object on one line, member by member.
class Object {
 public:
  Object& raw(std::string_view name, std::string_view json) {
    if (!members_.empty()) members_ += ',';
    json::append_quoted(members_, name);
    members_.append(":").append(json);
    return *this;
  }
  Object& object(std::string_view name, const Object& inner) { return raw(name, inner.json()); }
  Object& number(std::string_view name, uint64_t value) { return raw(name, std::to_string(value)); }
  Object& flag(std::string_view name, bool value) { return raw(name, value ? "true" : "false"); }
  // Empty text is left out.
  Object& text(std::string_view name, std::string_view value) {
    return value.empty() ? *this : raw(name, json::quote(value));
  }
  Object& array(std::string_view name, const std::vector<std::string>& json_elements) {
    std::string joined;
    for (const std::string& each : json_elements) joined.append(joined.empty() ? "" : ",") += each;
    return raw(name, "[" + joined + "]");
  }

  std::string json() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

}  // namespace ctxvc::mcp
