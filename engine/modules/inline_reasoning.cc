#include "engine/modules/inline_reasoning.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "engine/text/folding.h"

namespace ctxvc::jobs {

std::string without_reasoning(std::string text) {
  constexpr std::string_view kName =
      "(?:seed:)?(?:think(?:ing)?|thoughts?|reasoning|scratchpad|analysis)";
  static const std::string kOpen = fmt::format(
      R"((?:<{0}>|\[{0}\]|◁think▷|<\|(?:start_thinking|begin_of_thought)\|>|<\|channel\|>analysis|<\|channel>thought))",
      kName);
  static const std::string kClose = fmt::format(
      R"((?:</{0}>|\[/{0}\]|◁/think▷|<\|(?:end_thinking|end_of_thought)\|>|<\|channel\|>final<\|message\|>|<channel\|>))",
      kName);
  static const RE2 kBlock(fmt::format("(?is){}.*?{}", kOpen, kClose));
  // Many chat templates put the opening tag in the prompt, so the completion has only the other.
  static const RE2 kUnopened(fmt::format("(?is)^.*{}", kClose));
  static const RE2 kUnclosed(fmt::format(R"((?is)^\s*{}.*)", kOpen));
  static const RE2 kWrapper(
      R"((?i)</?answer>|<\|(?:(?:start|end)_response|(?:begin|end)_of_solution|return|end)\|>)");
  RE2::GlobalReplace(&text, kBlock, "");
  RE2::Replace(&text, kUnopened, "");
  RE2::Replace(&text, kUnclosed, "");
  RE2::GlobalReplace(&text, kWrapper, "");
  return std::string(text::trimmed(text));
}

}  // namespace ctxvc::jobs
