#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "cli/command.h"

namespace ctxvc::cli {

// A parsed command line. A value is looked up by its name in the usage: "CONTEXT", or "--branch"
// for a flag.
class Arguments {
 public:
  // `words` lacks the program's name. Throws kInvalid. With --help, positionals may be missing.
  // Not thread-safe, as getopt is not.
  Arguments(const Table& table, std::vector<std::string> words);

  // Null if the line names none.
  const Command* command() const { return command_; }

  bool has(std::string_view name) const { return find(name).has_value(); }
  // The last value given.
  std::optional<std::string> find(std::string_view name) const;
  // The last value given, or else empty.
  std::string operator[](std::string_view name) const { return find(name).value_or(""); }
  std::vector<std::string> all(std::string_view name) const;

  // The value as `parse` reads it, if given. An error is rethrown with the argument's name.
  template <typename Parse>
  auto parsed(std::string_view name, Parse parse) const -> std::optional<decltype(parse(name))> {
    const auto value = find(name);
    if (!value) return std::nullopt;
    try {
      return parse(*value);
    } catch (const Error& error) {
      refuse("{}: {}", name, error.what());
    }
  }

  // The value, if given, which must be valid JSON.
  std::optional<std::string> json(std::string_view name) const;
  // Refuses a line that has both.
  void exclude(std::string_view one, std::string_view other) const;
  // ACTION, which must be one of these.
  std::string action(std::initializer_list<std::string_view> actions) const;
  // Refuses a line that has any of these, which belong to another ACTION.
  void exclude_from_action(const Flags& flags) const;

 private:
  struct Value {
    std::string name;
    std::string text;
  };

  void add(std::string name, std::string_view placeholder, std::string text);

  const Command* command_ = nullptr;
  std::vector<Value> values_;
};

// For `Arguments::parsed`. Defined for int32_t, uint64_t and double.
template <typename Number>
Number parse_number(std::string_view text);

}  // namespace ctxvc::cli
