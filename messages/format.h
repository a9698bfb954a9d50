#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ctxvc::messages {

// The forms in which a prompt can be sent. All but the first are also shapes in which a message can
// come.
enum class Format : uint8_t { kXml, kOpenai, kAnthropic, kResponses, kGemini, kAiSdk };

inline constexpr std::array<std::string_view, 6> kFormatNames = {"xml",       "openai", "anthropic",
                                                                 "responses", "gemini", "ai-sdk"};

inline std::string_view name_of(Format format) {
  return kFormatNames.at(static_cast<size_t>(format));
}

}  // namespace ctxvc::messages
