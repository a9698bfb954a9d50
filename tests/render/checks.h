#pragma once

#include <gmock/gmock.h>

#include "base/json_view.h"
#include "engine/prompt/render/prompt.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {

using render::Format;
using render::Prompt;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

inline constexpr std::array kFormats = {Format::kXml,       Format::kOpenai, Format::kAnthropic,
                                        Format::kResponses, Format::kGemini, Format::kAiSdk};

class RenderTest : public EngineTest {
 protected:
  void append(const Strings& messages, std::string_view context = kContext);
  void use_policy(std::string_view yaml, std::string_view context = kContext);

  // Both expect the prompt to be within its budget, counted truly, and valid for its provider.
  Prompt prompt(Format format = Format::kXml, size_t budget = 8000,
                std::string_view context = kContext);
  // Empty if the budget is refused.
  std::optional<Prompt> try_prompt(Format format, size_t budget,
                                   std::string_view context = kContext);
};

std::string said(std::string_view role, std::string_view text);
// An assistant's message in OpenAI's shape, with a call of `look` for each id.
std::string calling(const Strings& ids);
std::string result(std::string_view id, std::string_view text);
// The start of a PNG of that size, filled up to `bytes` with noise from the seed.
std::string png(uint32_t width, uint32_t height, size_t bytes = 600, unsigned seed = 1);
std::string base64(std::string_view bytes);
// A user's message in OpenAI's shape.
std::string showing(std::string_view text, std::string_view image_url);

// "w0 w1 w2 ...", with another letter if given.
std::string words(size_t count, char letter = 'w');

// All of a prompt's bytes.
std::string whole(const Prompt& prompt);
size_t occurrences(std::string_view text, std::string_view part);

}  // namespace ctxvc::testing
