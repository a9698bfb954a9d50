#pragma once

#include "engine/prompt/render/layout.h"
#include "engine/repository/history/context.h"
#include "engine/text/redaction/detectors.h"

namespace ctxvc::render {

// Gives each of the part's attachments its real type and size. One that holds text becomes part of
// the text. One that is broken or forgotten, or whose URL has something to mask, gives way to a
// note and a warning.
void examine_attachments(Context& context, privacy::Detectors mask, Part& part);

}  // namespace ctxvc::render
