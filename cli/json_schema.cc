#include "cli/json_schema.h"

#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "base/error.h"
#include "base/json.h"
#include "base/json_view.h"
#include "base/text.h"

namespace ctxvc::cli {
namespace {

using Adapter = valijson::adapters::NlohmannJsonAdapter;

// The validator would pass over these, and so pass what the schema refuses.
void refuse_later_keywords(json::View schema, std::string_view what) {
  for (const json::View each : schema.elements()) refuse_later_keywords(each, what);
  for (const auto& [key, value] : schema.members()) {
    if (is_among(key, {"prefixItems", "dependentRequired", "dependentSchemas", "unevaluatedItems",
                       "unevaluatedProperties", "minContains", "maxContains", "$dynamicRef"}))
      refuse("{} has {}, which is newer than draft 7; check it with a command instead", what,
             in_quotes(key));
    refuse_later_keywords(value, what);
  }
}

}  // namespace

struct JsonSchema::Parsed {
  valijson::Schema schema;
};

JsonSchema::JsonSchema(std::string_view text, std::string_view what)
    : parsed_(std::make_unique<Parsed>()) {
  json::require_valid(text, what);
  refuse_later_keywords(json::View(text), what);
  try {
    const auto document = nlohmann::json::parse(text);
    valijson::SchemaParser().populateSchema(Adapter(document), parsed_->schema);
  } catch (const std::exception& error) {
    refuse("{} is not a JSON Schema: {}", what, error.what());
  }
}

JsonSchema::~JsonSchema() = default;

std::optional<std::string> JsonSchema::violation(std::string_view text) const {
  if (const auto problem = json::check(text)) return "it is not JSON: " + problem->reason;
  const auto document =
      nlohmann::json::parse(json::with_whole_characters(text), nullptr, /*allow_exceptions=*/false);
  valijson::ValidationResults results;
  if (valijson::Validator().validate(parsed_->schema, Adapter(document), &results))
    return std::nullopt;
  valijson::ValidationResults::Error first;
  results.popError(first);
  std::string place;
  for (size_t i = 1; i < first.context.size(); ++i) place += first.context[i];
  return fmt::format("{}{}{}", place, place.empty() ? "" : ": ", first.description);
}

}  // namespace ctxvc::cli
