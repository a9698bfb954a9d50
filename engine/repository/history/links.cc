#include "engine/repository/history/links.h"

#include "base/bytes.h"
#include "base/json_view.h"
#include "base/json_writer.h"
#include "engine/repository/history/revision.h"

namespace ctxvc {

std::vector<Link> links_of(Context& context, const State& state) {
  std::vector<Link> links;
  const json::View list(context.values().text(state.document(Document::kInherits)));
  for (const json::View link : list.elements()) {
    links.push_back({link["context"].text(), link["rev"].text(), link["canary"].text()});
    if (links.back().canary.empty()) continue;
    links.back().percent = link["percent"].number().value_or(0);
    links.back().shadow = link["shadow"].is_true();
  }
  return links;
}

std::string encode_links(const std::vector<Link>& links) {
  const auto to_json = [](const Link& link) {
    json::Object out = json::Object().add("context", link.context).add("rev", link.rev);
    if (!link.canary.empty())
      out.add("canary", link.canary).add("percent", link.percent).add("shadow", link.shadow);
    return out;
  };
  return links.empty() ? "" : json::Array::of(links, to_json).json();
}

LinkTarget target_in(Context& parent, std::string_view rev, Time now) {
  const auto id = parse_commit_id(rev);
  if (CommitPtr commit = id ? find_commit(parent, *id) : nullptr) return {std::move(commit)};
  const Ref* ref = parent.find_ref(rev, now);
  return {ref != nullptr ? parent.commit(ref->head) : nullptr, ref};
}

std::vector<Pin> pins_of(Context& context, const State& state) {
  std::vector<Pin> pins;
  for (Decoder in(context.values().text(state.document(Document::kPins))); !in.done();) {
    pins.push_back({in.id<ContextId>(), in.id<CommitId>()});
  }
  return pins;
}

std::string encode_pins(const std::vector<Pin>& pins) {
  Encoder out;
  for (const Pin& pin : pins) out.bytes(pin.context.view()).bytes(pin.commit.view());
  return out.take();
}

}  // namespace ctxvc
