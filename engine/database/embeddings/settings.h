#pragma once

#include "engine/modules/model_settings.h"

namespace ctxvc::embeddings {

// An endpoint that speaks OpenAI's Embeddings.
struct Settings {
  jobs::ModelSettings model;  // Its timeout is for the work in the background.
  Duration query_timeout = std::chrono::seconds(1);
  size_t dimensions = 0;  // Asked for and checked. With zero, the first answer sets them.
  // What some models want in front of each text.
  std::string query_prompt;
  std::string passage_prompt;
};

}  // namespace ctxvc::embeddings
