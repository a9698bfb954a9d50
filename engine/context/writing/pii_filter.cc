#include "engine/context/writing/pii_filter.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "engine/repository/erasure/search_texts.h"
#include "engine/repository/history/attachments.h"

namespace ctxvc {

using policy::OnDetect;

PiiFilter::PiiFilter(Context& context, const policy::Policy& policy)
    : context_(context), policy_(policy) {
  for (size_t i = 0; i < wanted_.size(); ++i) wanted_[i] = policy.on_detect[i] != OnDetect::kAllow;
}

void PiiFilter::add(Notice notice) {
  constexpr size_t kNoticesMax = 100;
  if (notices_.size() < kNoticesMax && std::ranges::find(notices_, notice) == notices_.end()) {
    notices_.push_back(std::move(notice));
  }
}

bool PiiFilter::pass(std::string& value, std::string_view what, std::string_view key) {
  constexpr auto kInsideWords = privacy::Bounds::kInsideWords;
  if (value.empty()) return false;
  for (const PendingErasure& pending : context_.values().pending_erasures()) {
    if (pending.hides_key(key) || repeats_hidden_text(context_, pending, value)) {
      add({Notice::Kind::kWroteForgotten, pending.erasure.serial, std::string(key)});
    }
  }
  const policy::Field* field = key.empty() ? nullptr : policy_.field(key);
  if (wanted_.none() || (field != nullptr && field->pii)) return false;

  // Wrap the value with its key, since a key such as `ssn` tells the detectors what bare digits
  // are.
  const std::string labelled = key.empty() ? "" : fmt::format("{{{}:{}}}", json::quote(key), value);
  bool flagged = false;
  std::vector<std::string> unwanted;
  for (privacy::Detection& detection : privacy::detect(key.empty() ? value : labelled, wanted_)) {
    if (key.find(detection.text) != std::string_view::npos &&
        !privacy::Redactor({detection.text}, kInsideWords).redact(value))
      continue;
    const std::string_view detector = name_of(detection.detector);
    const OnDetect action = policy_.on_detect.at(raw(detection.detector));
    if (action == OnDetect::kRefuse) {
      refuse(
          "{} holds personal data that the policy refuses (detect: {}); take it out, or keep "
          "it in a field that is declared pii",
          what, detector);
    }
    add({.kind = Notice::Kind::kDetected,
         .key = std::string(key),
         .detector = std::string(detector)});
    flagged = flagged || action == OnDetect::kFlag;
    if (action == OnDetect::kForget)
      unwanted.push_back(cut_.emplace_back(std::move(detection)).text);
  }
  if (unwanted.empty()) return flagged;
  if (auto cut = privacy::Redactor(unwanted, kInsideWords).redact(value))
    value = std::move(cut->bytes);
  return flagged;
}

void PiiFilter::pass_files(const Draft& draft) {
  if (wanted_.none()) return;
  for (const Change& change : draft.changes()) {
    const auto* added = std::get_if<AttachmentChange>(&change);
    if (added == nullptr || !added->attachment) continue;
    const auto file = load_attachment(context_, added->id, added->attachment);
    if (!file || !media::is_text(file->info.type)) continue;
    std::string text;
    for (const ValueId chunk : file->values->chunks) text += context_.values().text(chunk);
    const size_t cut_before = cut_.size();
    pass(text, "an attached file");
    if (cut_.size() > cut_before) {
      refuse(
          "an attached file holds personal data that the policy doesn't keep (detect: {}); take it "
          "out",
          name_of(cut_.back().detector));
    }
  }
}

}  // namespace ctxvc
