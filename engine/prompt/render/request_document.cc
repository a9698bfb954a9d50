#include "engine/prompt/render/request_document.h"

#include "engine/prompt/render/notes.h"
#include "messages/write/settings.h"

namespace ctxvc::render {

std::string tools_element(std::string_view json) { return element("tools", "", json); }

std::shared_ptr<const RequestDocument> request_document(const State& state, Document document,
                                                        const PartRenderer& part_renderer) {
  // Providers wrap the definitions in instructions of their own.
  constexpr size_t kToolsFraming = 16;
  static const auto kNone = std::make_shared<const RequestDocument>();
  const ValueId id = state.document(document);
  const ValuePtr value = part_renderer.values().readable(id);
  if (!value) return kNone;
  const Writer& writer = part_renderer.writer();
  return part_renderer.values().derived<RequestDocument>(
      id, std::string(name_of(writer.format)), [&] {
        const auto write =
            document == Document::kTools ? messages::write_tools : messages::write_settings;
        auto made = std::make_shared<RequestDocument>(
            RequestDocument{write(json::View(value->bytes), writer.format)});
        if (document == Document::kTools && !made->json.empty()) {
          const tokenizer::Tokenizer& tokenizer = part_renderer.tokenizer();
          made->tokens = writer.is_framed ? tokenizer.count(made->json) + kToolsFraming
                                          : tokenizer.count(tools_element(made->json));
        }
        return made;
      });
}

}  // namespace ctxvc::render
