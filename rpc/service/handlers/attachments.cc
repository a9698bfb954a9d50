#include "engine/database/database.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"

namespace ctxvc::handlers {

namespace {

void attach(Database& database, wire::AttachRequest::Reader request,
            Answer<wire::Attached> answer) {
  const auto data = request.getData().asChars();
  const Outcome<Attached> outcome = database.attach({.context = view(request.getContext()),
                                                     .options = options_from(request.getOptions()),
                                                     .bytes = {data.begin(), data.size()},
                                                     .upload = view(request.getUpload()),
                                                     .more = request.getMore(),
                                                     .name = view(request.getName()),
                                                     .type = view(request.getType())});
  const Attached* attached = unless_conflict(outcome, answer);
  if (attached == nullptr) return;
  auto out = answer.initOk();
  if (!attached->attachment) return out.setUpload(text(attached->upload));
  put(*attached->attachment, out.initAttachment());
  out.setCommit(text(attached->committed.commit.hex()));
  out.setUnchanged(attached->committed.unchanged);
}

void list_attachments(Database& database, wire::RevisionRequest::Reader request,
                      Answer<wire::Attachments> answer) {
  const AttachmentList list = database.list_attachments(
      view(request.getContext()), view(request.getRev()), view(request.getPage()));
  auto out = answer.initOk();
  put(list.attachments, out.initAttachments(list.attachments.size()));
  put_next(list.next, out);
}

void read_attachment(Database& database, wire::AttachmentRequest::Reader request,
                     Answer<wire::AttachmentPart> answer) {
  const AttachmentPage page = database.read_attachment(
      view(request.getContext()), view(request.getId()), view(request.getPage()));
  auto out = answer.initOk();
  put(page.attachment, out.initAttachment());
  out.setData(kj::arrayPtr(page.bytes.data(), page.bytes.size()).asBytes());
  put_next(page.next, out);
}

}  // namespace

void add_attachments(Handlers& handlers) {
  handlers.add("attach", attach);
  handlers.add("attachments", list_attachments);
  handlers.add("attachment", read_attachment);
}

}  // namespace ctxvc::handlers
