#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace ctxvc::cli {

// A JSON Schema with the keywords of draft 7, and `$defs`. It never fetches a reference.
class JsonSchema {
 public:
  // Throws kInvalid unless `text` is such a schema. `what` is what the error calls it.
  JsonSchema(std::string_view text, std::string_view what);
  ~JsonSchema();

  // The first way in which `text` fails to be JSON that meets the schema.
  std::optional<std::string> violation(std::string_view text) const;

 private:
  struct Parsed;
  std::unique_ptr<Parsed> parsed_;
};

}  // namespace ctxvc::cli
