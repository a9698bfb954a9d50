#pragma once

#include <cstdint>

namespace ctxvc {

// A short hash that stands for a model's reply. engine/repository/history/reply_index.h uses it.
enum class ReplyTag : uint32_t {};

}  // namespace ctxvc
