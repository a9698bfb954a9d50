#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/json_schema.h"

namespace ctxvc::cli {

// What `replay` demands of each new reply.
class ReplyCheck {
 public:
  static Flags flags();

  // Throws kInvalid if the schema can't be read.
  explicit ReplyCheck(const Arguments& args);

  bool is_given() const { return !contains_.empty() || !lacks_.empty() || schema_ || command_; }
  // Why the reply fails, if it does. `variables` are NAME=VALUE, for the command.
  std::optional<std::string> failure(const std::string& reply,
                                     std::vector<std::string> variables) const;

 private:
  std::vector<std::string> contains_;
  std::vector<std::string> lacks_;
  std::optional<JsonSchema> schema_;
  std::optional<std::string> command_;
};

}  // namespace ctxvc::cli
