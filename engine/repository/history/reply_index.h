#pragma once

#include <string_view>
#include <vector>

#include "engine/repository/history/context.h"
#include "engine/repository/objects/reply_tag.h"

// Finds the conversation that a call to a model continues, when its caller names no context.
//
// A context's header has tags for its first reply and its latest ones, and the index leads from a
// tag to the contexts that have it. A tag is a short hash, so a candidate must still be checked.
namespace ctxvc::reply_index {

// Of an id that a provider gave.
ReplyTag tag_of_id(std::string_view id);
// Of what a reply says and what it answers. An erasure removes all of a context's tags of this
// kind.
ReplyTag tag_of_text(const Digest& question, const Digest& reply);
// What every context under this prefix gets in their place.
ReplyTag tag_of_erased(std::string_view prefix);

// At most `count_max` of them.
std::vector<ContextId> candidates(storage::Store& store, ReplyTag tag, size_t count_max);

// These three change the context, which the caller must save.
void add_tag(Context& context, ReplyTag tag);
void add_erased_tags(Context& context);
void erase_text_tags(Context& context);

void add(storage::Batch& batch, const ContextId& context, const std::vector<ReplyTag>& tags);
void remove(storage::Batch& batch, const ContextId& context, const std::vector<ReplyTag>& tags);

}  // namespace ctxvc::reply_index
