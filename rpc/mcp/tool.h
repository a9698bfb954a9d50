#pragma once

#include <string_view>
#include <vector>

#include "rpc/mcp/call.h"

namespace ctxvc::mcp {

struct Parameter {
  std::string_view name;
  // kNumber stands for a whole number. kAbsent takes any value, but is declared as a string: Gemini
  // refuses a parameter with no type, and some of its clients refuse one with several.
  json::Type type;
  std::string_view description;
  bool required = false;
  std::vector<std::string_view> choices;
};

inline constexpr json::Type kText = json::Type::kString;
inline constexpr json::Type kFlag = json::Type::kBool;
inline constexpr bool kRequired = true;

// Parameters shared by the tools that work on one context, or that answer in parts.
Parameter context_parameter();
Parameter cursor_parameter();
Parameter limit_parameter();
// Shared by the tools that can read any revision.
Parameter rev_parameter();

// One declaration gives both a tool's schema and the check of its arguments.
struct Tool {
  enum class Effect { kReads, kAdds, kRemoves };

  std::string_view name;
  std::string_view title;
  std::string_view description;
  Effect effect;
  std::vector<Parameter> parameters;
  kj::Promise<Report> (*run)(Call& call);

  // Its entry in `tools/list`.
  Object describe() const;
  // Throws kInvalid, with a message that says how to fix the arguments.
  void check(json::View arguments) const;
};

std::vector<Tool> recalling_tools();
std::vector<Tool> history_tools();
std::vector<Tool> writing_tools();

}  // namespace ctxvc::mcp
