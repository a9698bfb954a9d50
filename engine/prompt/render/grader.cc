#include "engine/prompt/render/grader.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/bytes.h"
#include "engine/prompt/render/text.h"
#include "messages/write/common.h"

namespace ctxvc::render {
namespace {

using entities::Entity;
using Kind = Part::Kind;

// A shortened text keeps a third of its bytes, within these bounds, and a result the least.
constexpr size_t kKeptBytesMin = 120;
constexpr size_t kKeptBytesMax = 600;

size_t sentence_end(std::string_view text, size_t begin) {
  for (size_t at = begin; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest[0] == '\n') return at + 1;
    if (rest.starts_with(". ") || rest.starts_with("! ") || rest.starts_with("? ")) return at + 2;
    if (rest.starts_with("。") || rest.starts_with("！") || rest.starts_with("？")) return at + 3;
  }
  return text.size();
}

// A piece of an id would read as another id, so the cut comes before it.
std::string start_of(std::string_view text, std::span<const Entity> entities) {
  size_t size = utf8_prefix(text, kKeptBytesMin).size();
  while (entities::is_inside_word(text, size)) --size;
  for (const Entity& entity : entities) {
    if (entity.begin < size && size < entity.end) size = entity.begin;
  }
  return std::string(text.substr(0, size));
}

}  // namespace

size_t EntitySummary::memory_bytes() const {
  size_t bytes = sizeof(EntitySummary) + speaker.size();
  for (const Mention& mention : mentions) bytes += sizeof(Mention) + mention.text.size();
  return bytes;
}

bool has_mention(std::string_view text, std::string_view mention) {
  for (size_t at = 0; (at = text.find(mention, at)) != std::string_view::npos; ++at) {
    if (!entities::is_inside_word(text, at) &&
        !entities::is_inside_word(text, at + mention.size())) {
      return true;
    }
  }
  return false;
}

Grader::Grader(const PartRenderer& part_renderer, entities::Lexicon lexicon)
    : part_renderer_(part_renderer),
      window_(*part_renderer.rules().window),
      lexicon_(std::move(lexicon)) {
  const auto& [patterns, aliases] = lexicon_;
  Encoder recipe;
  recipe.number(window_.fingerprint).number(aliases ? aliases->fingerprint : 0);
  recipe_ = recipe.number(patterns ? patterns->fingerprint : 0).take();
}

double Grader::score(std::string_view text, std::span<const Entity> entities) const {
  const auto is_date = [](const Entity& entity) { return entity.kind == Entity::Kind::kDate; };
  return 0.4 * entities::density(entities, text.size()) + (window_.actions.is_in(text) ? 0.3 : 0) +
         (std::ranges::any_of(entities, is_date) ? 0.2 : 0) +
         (window_.sentiment.is_in(text) ? 0.1 : 0);
}

std::string Grader::best_sentences(std::string_view text, std::span<const Entity> all) const {
  struct Sentence {
    size_t begin;
    size_t end;
    double score;
  };
  std::vector<Sentence> sentences;
  for (size_t begin = 0; begin < std::min(text.size(), entities::kTextBytesMax);) {
    size_t end = sentence_end(text, begin);
    size_t count = 0;
    for (; count < all.size() && all[count].begin < end; ++count) {
      if (all[count].end > end) end = sentence_end(text, all[count].end);
    }
    const std::string_view sentence = text.substr(begin, end - begin);
    if (sentence.size() <= kKeptBytesMax && !is_blank(sentence)) {
      sentences.push_back({begin, end, score(sentence, all.first(count))});
    }
    all = all.subspan(count);
    begin = end;
  }
  std::ranges::stable_sort(sentences, std::greater(), &Sentence::score);
  size_t room = std::clamp(text.size() / 3, kKeptBytesMin, kKeptBytesMax);
  std::vector<Sentence> kept;
  for (const Sentence& sentence : sentences) {
    if (sentence.end - sentence.begin > room) continue;
    room -= sentence.end - sentence.begin;
    kept.push_back(sentence);
  }
  std::ranges::sort(kept, {}, &Sentence::begin);
  std::string out;
  size_t last = 0;
  for (const auto& [begin, end, score] : kept) {
    out.append(begin == last ? "" : "… ").append(text, begin, end - begin);
    last = end;
  }
  return out;
}

void Grader::shorten(Part& part) const {
  if (part.text.size() > kKeptBytesMin) {
    const std::vector<Entity> entities =
        entities::find_entities(part.text, {.lexicon = lexicon_, .guesses_ids = true});
    std::string kept = part.kind == Kind::kText
                           ? best_sentences(part.text, entities)
                           : projected(part.text, part_renderer_.rules().fields_of(part.name));
    if (kept.empty() || kept.size() > 2 * kKeptBytesMax) kept = start_of(part.text, entities);
    std::vector<std::string_view> missing;
    std::unordered_set<std::string_view> seen;
    for (const Entity& entity : entities) {
      const std::string_view text = entity.in(part.text);
      if (seen.insert(text).second && !has_mention(kept, text)) missing.push_back(text);
    }
    const std::string rest = fmt::format("the rest{}{}", missing.empty() ? "" : ", which mentions ",
                                         fmt::join(missing, ", "));
    part.text = trim_end(kept);
    part.leave_out(rest);
  }
  part.leave_out_attachments("its turn is shortened");
}

RenderedPartPtr Grader::shortened(const PartRef& ref) const {
  RenderedPartPtr whole = part_renderer_.piece(ref, kUncapped);
  if (!ref.parts || (ref.stored().kind != Kind::kText && ref.stored().kind != Kind::kResult)) {
    return whole;
  }
  RenderedPartPtr shorter = part_renderer_.edited(ref, recipe_, [&](Part& part) { shorten(part); });
  return shorter->tokens < whole->tokens ? shorter : whole;
}

std::shared_ptr<const EntitySummary> Grader::entity_summary(const PartRef& ref) const {
  if (!ref.parts || ref.stored().kind == Kind::kReasoning) return nullptr;
  return part_renderer_.values().derived<EntitySummary>(
      ref.value, part_renderer_.recipe(ref, "g", recipe_), [&] {
        const Part part = part_renderer_.masked_part(ref);
        const std::vector<Entity> entities =
            entities::find_entities(part.text, {.lexicon = lexicon_, .guesses_ids = true});
        auto entity_summary = std::make_shared<EntitySummary>();
        entity_summary->speaker = part.kind != Kind::kText         ? messages::identifier(part.name)
                                  : part.speaker == Speaker::kUser ? "user"
                                                                   : "assistant";
        entity_summary->score = score(utf8_prefix(part.text, entities::kTextBytesMax), entities);
        std::unordered_set<std::string_view> seen;
        for (const Entity& entity : entities) {
          const std::string_view text = entity.in(part.text);
          if (!seen.insert(text).second) continue;
          entity_summary->mentions.push_back(
              {std::string(text), part_renderer_.tokenizer().count(" " + escaped_line(text)) + 1,
               entity.kind <= Entity::Kind::kAlias});
        }
        return entity_summary;
      });
}

}  // namespace ctxvc::render
