#pragma once

#include "cli/call.h"
#include "cli/line_diff.h"

// What other commands need of prompts.
namespace ctxvc::cli {

inline constexpr Flag kBudgetFlag = {"budget", 0, "TOKENS",
                                     "The prompt's limit (default: the policy's, or 8000)"};
inline constexpr Flag kFormatFlag = {
    "format", 0, "FORMAT", "xml (default), openai, responses, anthropic, gemini or ai-sdk"};

inline constexpr Flag kRecallFromFlag = {"recall-from", 0, "PREFIX",
                                         "Also recall from the other contexts under it"};
inline constexpr Flag kNoRecallFlag = {"no-recall", 0, "",
                                       "Recall nothing, and choose facts by weight alone"};

// Whether the command line has --render. Refuses the flags above without it.
bool wants_render(const Arguments& args);

// `own`, and the flags of a write that may be a model's reply or may return a prompt.
std::vector<Flag> with_prompt_flags(std::vector<Flag> own);
// Applies the flags of `with_prompt_flags`. They override what `request` holds.
void fill_prompt_flags(const Arguments& args, wire::CommitRequest::Builder request);

// The prompt goes to standard output, and what is said about it to standard error.
void print_prompt(Call& call, wire::Prompt::Reader prompt);

Exit diff_prompts(Call& call);

void fill_render_options(const Arguments& args, wire::RenderOptions::Builder options);
// With three unchanged lines on each side of a change.
void print_changes(Page& page, const std::vector<DiffLine>& diff);

}  // namespace ctxvc::cli
