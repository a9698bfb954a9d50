#pragma once

#include <string>

#include "base/time.h"

namespace ctxvc::jobs {

// An endpoint that speaks OpenAI's Chat Completions.
struct ModelSettings {
  std::string url;  // The whole address, which ends with `/chat/completions` on most servers.
  std::string name;
  std::string key;  // May be empty. It goes into a request's header, and nowhere else.
  Duration timeout = std::chrono::seconds(30);
  size_t calls_max = 4;
};

}  // namespace ctxvc::jobs
