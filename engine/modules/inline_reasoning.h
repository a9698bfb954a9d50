#pragma once

#include <string>

namespace ctxvc::jobs {

// A completion's text without the reasoning that some servers leave in it, between tags such as
// <think> and </think>. Empty if the model never got beyond its reasoning.
std::string without_reasoning(std::string text);

}  // namespace ctxvc::jobs
