#include "rpc/wire/operations.h"

#include <gmock/gmock.h>

#include <set>

namespace ctxvc::wire {

namespace {

// A token's prefix is checked against `context`, `prefix` and the members with an annotation. So
// whoever gives a request a text by a new name must say whether it can name a context.
TEST(Operations, EveryTextThatATokenCanSendIsKnownToNameAContextOrNot) {
  const std::set<std::string> checked_or_harmless = {
      "model", "where", "append", "author", "branch", "canary", "containing", "context", "cursor",
      "derived_from", "expect", "key", "kind", "message", "messages", "metadata", "name", "note",
      "page", "policy", "prefix", "reason", "receipt", "relied_on", "remove", "request_id", "rev",
      "role", "since", "source", "sources", "span", "text", "to", "trace_id", "upload", "value",
      "when", "diff.from", "tools", "settings", "attachment", "attach.type", "attachment.id",
      "texts", "case", "from_metadata", "values", "unchanged", "cursors", "runs", "before",
      "checkpoint/get.id", "checkpoint/list.id", "provider", "body", "call", "reply", "replay.at",
      // It can name only a context under the request's own.
      "ns",
      // The engine looks for these within `tenant`.
      "subject", "subjects", "certificate", "certificate/list.id",
      // The engine checks these against `within`, or for `call/begin` against `prefix`.
      "render.recall_from", "replay.recall_from", "replay.knowledge", "call/begin.recall_from",
      "call/begin.inherit"};
  for (const Operation& operation : list_operations()) {
    if (operation.power == Power::OPERATOR) continue;
    for (const Member& member : members_of(operation.method.getParamType())) {
      const capnp::Type type =
          member.type.isList() ? member.type.asList().getElementType() : member.type;
      if (!type.isText() || annotated(member.field, Annotation::kNamesContext) ||
          annotated(member.field, Annotation::kBound))
        continue;
      EXPECT_TRUE(checked_or_harmless.contains(member.name) ||
                  checked_or_harmless.contains(operation.name + "." + member.name))
          << "can `" << member.name << "` of `" << operation.name
          << "` name a context? Mark it $namesContext, or list it here";
    }
  }
}

TEST(Operations, AnnotationsNameMembersThatExist) {
  for (const Operation& operation : list_operations()) {
    for (const std::string& name : {operation.reads_with, operation.reads_without}) {
      EXPECT_TRUE(name.empty() || operation.member(name) != nullptr) << operation.name;
    }
  }
}

}  // namespace

}  // namespace ctxvc::wire
