#pragma once

#include <string_view>

#include "base/media.h"

namespace ctxvc::media {

// Reads a whole file, or as much of its start as is at hand. Images' headers are read by stb_image
// and libwebp.
Info inspect(std::string_view bytes);

}  // namespace ctxvc::media
