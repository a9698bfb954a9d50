#include "base/error.h"
#include "engine/database/database.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"

namespace ctxvc::handlers {
namespace {

void put_record(const Export::Record& record, wire::Transcript::Record::Builder out) {
  out.setContext(text(record.context));
  out.setKind(text(std::string(record.kind)));
  out.setTime(to_wire(record.time));
  if (!record.key.empty()) out.setKey(text(record.key));
  out.setValue(text(record.value));
  if (!record.source.empty()) out.setSource(text(record.source));
  if (!record.author.empty()) out.setAuthor(text(record.author));
  if (record.is_current) out.getCurrent().setValue(*record.is_current);
}

void put_file_part(const Export::FilePart& part, wire::Transcript::FilePart::Builder out) {
  out.setContext(text(part.context));
  out.setId(text(reference_to(part.attachment.id)));
  if (!part.attachment.name.empty()) out.setName(text(part.attachment.name));
  out.setType(text(part.attachment.info.type));
  out.setOffset(part.offset);
  out.setData(kj::arrayPtr(part.bytes.data(), part.bytes.size()).asBytes());
}

void export_all(Database& database, wire::ExportRequest::Reader request,
                Answer<wire::Transcript> answer) {
  if (request.getContext().size() > 0 || request.getRev().size() > 0)
    refuse("an export of a subject or a prefix has all of history, so give no context or revision");
  const Export all = database.export_all(
      {view(request.getSubject()), view(request.getPrefix()), view(request.getTenant())},
      request.hasSubject(), view(request.getPage()));
  auto out = answer.initOk();
  put_each(all.contexts, out.initContexts(all.contexts.size()),
           [](const Export::Source& it, wire::Transcript::Source::Builder element) {
             element.setName(text(it.name));
             element.setWithheld(it.withheld);
           });
  put_each(all.records, out.initRecords(all.records.size()), put_record);
  put_each(all.files, out.initAttachments(all.files.size()), put_file_part);
  put_next(all.next, out);
}

void export_messages(Database& database, wire::ExportRequest::Reader request,
                     Answer<wire::Transcript> answer) {
  if (request.hasSubject() || request.getPrefix().size() > 0)
    return export_all(database, request, answer);
  const Snapshot snapshot = database.show({.context = view(request.getContext()),
                                           .rev = view(request.getRev()),
                                           .page = view(request.getPage()),
                                           .without_facts = true});
  auto out = answer.initOk();
  out.setId(request.getContext());
  if (!snapshot.tools.empty()) out.setTools(text(snapshot.tools));
  if (!snapshot.settings.empty()) out.setSettings(text(snapshot.settings));
  put(snapshot.messages, out.initMessages(snapshot.messages.size()));
  put_next(snapshot.next, out);
}

void label(Database& database, wire::LabelRequest::Reader request, Answer<wire::Labelled> answer) {
  const LabelCounts labelled = database.label({.context = view(request.getContext()),
                                               .prefix = view(request.getPrefix()),
                                               .subjects = subjects_from(request.getAbout()),
                                               .from_metadata = view(request.getFromMetadata()),
                                               .remove = request.getRemove(),
                                               .dry_run = request.getDryRun()});
  auto out = answer.initOk();
  out.setContexts(labelled.contexts);
  out.setSkipped(labelled.skipped);
}

void list_certificates(Database& database, wire::CertificatesRequest::Reader request,
                       Answer<wire::Certificates> answer) {
  const CertificateList list =
      database.certificates(view(request.getId()), view(request.getTenant()), request.getPending(),
                            view(request.getPage()));
  auto out = answer.initOk();
  put(list.certificates, out.initCertificates(list.certificates.size()));
  put_next(list.next, out);
}

void verify_certificate(Database& database, wire::CertificateRequest::Reader request,
                        Answer<wire::CertificateResult> answer) {
  const std::string certificate = database.verify_certificate(view(request.getCertificate()));
  answer.initOk().setCertificate(text(certificate));
}

void certificate_key(Database& database, wire::TenantRequest::Reader,
                     Answer<wire::PublicKey> answer) {
  answer.initOk().setPem(text(database.certificate_key()));
}

}  // namespace

void add_subjects(Handlers& handlers) {
  handlers.add("export", export_messages);
  handlers.add("label", label);
  handlers.add("certificate/list", list_certificates);
  handlers.add("certificate/verify", verify_certificate);
  handlers.add("certificate/key", certificate_key);
}

}  // namespace ctxvc::handlers
