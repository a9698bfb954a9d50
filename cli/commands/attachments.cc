#include "cli/commands/attachments.h"

#include <filesystem>

#include "base/limits.h"
#include "cli/commands/commands.h"
#include "cli/output_file.h"
#include "cli/system.h"

namespace ctxvc::cli {

namespace {

using wire::text;

Exit attach(Call& call) {
  return call.present(upload_attachment(call, call.args["FILE"]),
                      [&](wire::Attached::Reader attached) {
                        // Scripts take the id from standard output.
                        call.out.line({wire::copy(attached.getAttachment().getId())});
                        if (attached.getUnchanged()) tell("the branch had these bytes already");
                      });
}

Exit list_attachments(Call& call) {
  const auto make = [&] {
    auto request = call.request(&Store::attachmentsRequest);
    request.setRev(text(call.revision()));
    return request;
  };
  return call.answer_pages(make, [&](wire::Attachments::Reader page) {
    if (page.getAttachments().size() == 0) tell("there is no attachment");
    for (const auto each : page.getAttachments()) call.out.line({attachment_text(each)});
  });
}

Exit save_attachment(Call& call) {
  return save_to_file(call, "an attachment", [&](const WriteBytes& write) {
    call.store();
    call.client().each_page(
        [&](auto&) {
          auto request = call.request(&Store::attachmentRequest);
          request.setId(text(call.args["ID"]));
          return request;
        },
        [&](auto reply) {
          const auto bytes = reply.result().getData().asChars();
          write({bytes.begin(), bytes.size()});
          return true;
        });
  });
}

}  // namespace

Reply<wire::Attached> upload_attachment(Call& call, const std::string& path) {
  namespace fs = std::filesystem;
  constexpr size_t kPartBytes = size_t{256} << 10;
  if (path != "-" && fs::is_regular_file(path) &&
      fs::file_size(path) > limits::kAttachmentBytesMax) {
    refuse("{} is over the limit of {} MiB for an attachment; make it smaller", path,
           limits::kAttachmentBytesMax / limits::kMiB);
  }
  const std::string name =
      call.args.find("--name").value_or(path == "-" ? "" : fs::path(path).filename());
  std::string upload;
  std::string held;
  const auto send = [&](size_t size, bool more) {
    auto request = call.request(&Store::attachRequest);
    request.setData(kj::arrayPtr(held.data(), size).asBytes());
    request.setMore(more);
    request.setUpload(text(upload));
    request.setName(text(name));
    request.setType(text(call.args["--type"]));
    call.fill(request.getOptions());
    held.erase(0, size);
    return call.client().send(kj::mv(request));
  };
  read_pieces(path, [&](std::string_view bytes) {
    if (held.append(bytes).size() > kPartBytes)
      upload = wire::copy(send(kPartBytes, true).result().getUpload());
  });
  return send(held.size(), false);
}

std::vector<Command> attachment_commands() {
  return {
      {"attach",
       "CONTEXT FILE",
       "Store an image, a PDF or another file, and print its id; FILE may be -",
       write_flags({{"name", 0, "NAME", "Its name (default: the file's)"},
                    {"type", 0, "TYPE", "Its media type, if its bytes and its name don't tell"}}),
       {"ctxvc attach support/42 invoice.pdf"},
       attach},
      {"attachments",
       "CONTEXT [REV]",
       "List the attachments of a state",
       {},
       {"ctxvc attachments support/42"},
       list_attachments},
      {"attachment",
       "CONTEXT ID FILE",
       "Write an attachment to a file; FILE may be -",
       {{"force", 'f', "", "Replace the file if it exists"}},
       {"ctxvc attachment support/42 ctxvc:9f2c41d07b6e48a3b5d1c0e7a2f4869b invoice.pdf"},
       save_attachment},
  };
}

}  // namespace ctxvc::cli
