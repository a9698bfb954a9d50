#include "engine/operations/retain.h"
#include "rpc/server/handlers/convert.h"

namespace ctxvc::handlers {

void retain(Engine& engine, std::span<const RetentionRule> configured,
            wire::RetainRequest::Reader request, Answer<wire::Retained> answer) {
  const RetentionRule given{wire::copy(request.getPrefix()), Duration(request.getDropIdle()),
                            Duration(request.getTrimAfter())};
  const bool has_age = request.getDropIdle() != 0 || request.getTrimAfter() != 0;
  if (has_age && given.prefix.empty()) refuse("give the prefix that these ages apply to");
  if (!has_age && !given.prefix.empty()) {
    refuse("give an age to drop idle contexts at, or one to trim history at");
  }
  if (!has_age && configured.empty()) {
    refuse("the daemon's configuration has no `retention`; add it, or give a prefix and an age");
  }
  const Retained retained =
      has_age ? ctxvc::retain(engine, {&given, 1}, request.getDryRun(), configured)
              : ctxvc::retain(engine, configured, request.getDryRun());

  auto out = answer.initOk();
  out.setDryRun(request.getDryRun());
  out.setContextsDropped(retained.contexts_dropped);
  out.setContextsTrimmed(retained.contexts_trimmed);
  out.setCommitsRemoved(retained.commits_removed);
  put_each(retained.contexts, out.initContexts(retained.contexts.size()),
           [](const Retained::Entry& entry, wire::Retained::Entry::Builder element) {
             element.setName(text(entry.name));
             element.setAction(static_cast<wire::Retained::Action>(entry.action));
             element.setCommitsRemoved(entry.commits_removed);
             if (!entry.reason.empty()) element.setReason(text(std::string(entry.reason)));
           });
}

}  // namespace ctxvc::handlers
