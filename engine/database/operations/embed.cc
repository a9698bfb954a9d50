#include "engine/database/database.h"
#include "engine/database/embeddings/embedder.h"
#include "engine/modules/transcript.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {

bool Database::embeds_queries() const { return embedder_ && embedder_->endpoint().takes_queries(); }

std::optional<search::Meaning> Database::meaning_of(std::string_view text,
                                                    std::string_view context) {
  if (!embeds_queries()) return std::nullopt;
  if (context.empty()) return embedder_->endpoint().embed_query(jobs::Mask()(text));
  const std::optional<std::string> masked = engine_.run([&]() -> std::optional<std::string> {
    const Transaction transaction = repository_->open(context);
    const Reading head(engine_, *transaction,
                       ctxvc::resolve(*transaction, kMainBranch, transaction.now()));
    const PolicyPtr policy = head.policy();
    if (!policy->rendering.recalls) return std::nullopt;
    return jobs::Mask(head, *policy)(text);
  });
  return masked ? embedder_->endpoint().embed_query(*masked) : std::nullopt;
}

embeddings::Wanted Database::embed(const EmbedRequest& request) {
  constexpr size_t kTextsMax = 64;
  require_optional_name(request.model, "`model`");
  if (request.model.empty()) refuse("give `model`, a name for the model that makes the vectors");
  if (request.dimensions == 0 || request.dimensions > search::Embedding::kDimensionsMax)
    refuse("give `dimensions`, from 1 to {}", search::Embedding::kDimensionsMax);
  embeddings::Known known;
  for (const auto& [text, numbers] : request.vectors) {
    if (numbers.size() != request.dimensions) {
      refuse("a vector has {} numbers, and `dimensions` is {}; give what the model makes",
             numbers.size(), request.dimensions);
    }
    known.emplace(text, search::Embedding::quantise(numbers).value_or(search::Embedding()));
  }
  const embeddings::Step step{search::model_id(request.model, request.dimensions),
                              /*is_callers=*/true, kTextsMax};
  return engine_.run([&] {
    Transaction transaction = repository_->open(request.context);
    return embeddings::take_step(engine_, transaction, step, known);
  });
}

}  // namespace ctxvc
