#pragma once

#include <string_view>

#include "base/media.h"

namespace ctxvc::media {

// Reads a whole file, or its two ends joined. Images' headers are read by stb_image
// and libwebp.
// `stated_type` is used only if the bytes don't tell their own.
Info inspect(std::string_view bytes, std::string_view stated_type = {});

}  // namespace ctxvc::media
