#pragma once

#include <memory>

#include "engine/prompt/render/part_renderer.h"
#include "engine/repository/objects/state.h"
#include "messages/write/tools.h"

namespace ctxvc::render {

// A state's tools or settings in one format.
struct RequestDocument : messages::Converted {
  size_t tokens = 0;

  size_t memory_bytes() const { return sizeof(RequestDocument) + json.size(); }
};

// Never null. `document` is `kTools` or `kSettings`. The result is cached with the value.
std::shared_ptr<const RequestDocument> request_document(const State& state, Document document,
                                                        const PartRenderer& part_renderer);

// How `xml` shows the tools.
std::string tools_element(std::string_view json);

}  // namespace ctxvc::render
