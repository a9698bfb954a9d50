#pragma once

#include <memory>
#include <optional>

#include "engine/prompt/render/facts.h"
#include "engine/prompt/render/history.h"
#include "engine/prompt/render/recaller.h"
#include "engine/prompt/render/render.h"
#include "engine/prompt/render/request_document.h"

namespace ctxvc::render {

// A prompt before it is written: its pieces in their order, and what it has left out.
struct Composition {
  std::shared_ptr<const RequestDocument> tools;
  Run system;
  size_t stored_system = 0;  // Ours follow those.
  Run history;               // With our asides.
  size_t current_turn = 0;   // Where it starts in `history`.

  // What was decided about the facts, which later steps of a tool loop keep to.
  struct Rooms {
    size_t summaries = 0;
    size_t notes = 0;
    size_t others = 0;
  } rooms;
  Told told;
  Recollection recalled;
  RenderedPartPtr recalled_piece;  // It is in `history`. May be null.

  size_t summary_tokens = 0;
  size_t note_tokens = 0;  // Of the note on what was dropped.
  size_t dropped = 0;
  size_t dropped_from_turn = 0;
  size_t summarised = 0;
  bool has_lost_reasoning = false;

  size_t tokens() const { return system.tokens + history.tokens + tools->tokens; }
  // Takes out the reasoning that is bound to its prefix.
  void leave_out_bound_reasoning();
  size_t memory_bytes() const;
};

// Lays out the prompts of one reading. Its references must outlive it.
class Composer {
 public:
  // `notes` are the lines from `notes_on`.
  Composer(const Renderer& renderer, const Reading& reading, const policy::Policy& policy,
           const PartRenderer& part_renderer, const std::vector<std::string>& notes,
           render::Options options);

  struct Options {
    std::string_view fallback;  // An element to follow the system messages.
    // The current turn's replies were made from the stored messages alone. So their bound reasoning
    // can stay, provided that the prompt has nothing else.
    bool replies_saw_only_messages = false;
    bool may_be_extended = false;  // Whether to fill in `told`.
  };
  // Lays out everything afresh. Throws kInvalid if what must stay doesn't fit.
  Composition compose(const Options& options);

  // An earlier prompt, then the parts of `step`, and then what has changed in the facts. Empty if
  // that doesn't fit, or if a mask or an erasure forbids it. Unless `was_sent`, the model may have
  // seen another prompt than `earlier`, so no bound reasoning stays.
  std::optional<Composition> extend(Composition earlier, std::span<const PartRef> step,
                                    bool was_sent);

  // Whether the facts now give the model nothing that `earlier` didn't.
  bool has_no_news_for(const Composition& earlier);

  // Writes what `compose` or `extend` returned last, and completes the receipt.
  Prompt write(const Composition& composition, Receipt& receipt);

 private:
  class Attempt;

  // Whether the passages that `earlier` recalled from other contexts would read the same now.
  bool recalls_alike(const Composition& earlier) const;
  Composition compose(const Options& options, bool keeps_bound_reasoning);
  std::optional<RenderedPartPtr> news_for(const Composition& earlier, Told& told);

  const Renderer& renderer_;
  const Reading& reading_;
  const policy::Policy& policy_;
  const PartRenderer& part_renderer_;
  const std::vector<std::string>& notes_;
  Recaller recaller_;
  std::optional<FactChooser> facts_;
};

}  // namespace ctxvc::render
