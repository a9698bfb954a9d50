#include "cli/commands/export_all.h"

#include <cctype>
#include <map>

#include "base/json.h"
#include "base/json_view.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/chat.h"
#include "cli/checkout_folder.h"

namespace ctxvc::cli {
namespace {

using wire::copy;
using wire::view;

// The end of a user's text, in characters that any file system takes.
std::string safe_part(std::string_view text) {
  constexpr size_t kBytesMax = 60;
  std::string safe;
  for (const char each : text.substr(text.size() - std::min(text.size(), kBytesMax))) {
    const bool is_kept = std::isalnum(static_cast<unsigned char>(each)) != 0 || each == '.';
    if (is_kept || !safe.ends_with('_')) safe += is_kept ? each : '_';
  }
  return safe;
}

// Lays an export out as files: a text for each context, and its attachments beside that.
class ReadableExport {
 public:
  void add(wire::Transcript::Reader page) {
    for (const auto source : page.getContexts()) {
      const size_t number = contexts_.size() + 1;
      auto& context = contexts_[copy(source.getName())];
      context.number = number;
      context.withheld = source.getWithheld();
    }
    for (const auto record : page.getRecords()) add(record);
    for (const auto part : page.getAttachments()) add(part);
  }

  std::vector<File> files() && {
    Page index;
    index.line({"Each text file has one conversation or profile, with its earlier versions."});
    for (auto& [name, context] : contexts_) {
      const std::string file = fmt::format("{:03}-{}.txt", context.number, safe_part(name));
      index.line();
      index.line({file, ": ", name});
      if (context.withheld > 0)
        index.line({fmt::format("  Left out, because they may be someone else's: {}.",
                                counted(context.withheld, "record"))});
      std::string text = printable(name) + "\n";
      for (const auto& [title, page] :
           {std::pair("Messages", &context.messages), std::pair("Facts", &context.facts),
            std::pair("Attachments", &context.attachments),
            std::pair("Other records", &context.others)}) {
        if (const std::string body = page->take(); !body.empty())
          text += fmt::format("\n== {} ==\n\n{}", title, body);
      }
      files_.push_back({file, std::move(text)});
    }
    files_.push_back({"README.txt", index.take()});
    return std::move(files_);
  }

 private:
  struct Context {
    size_t number = 0;
    uint64_t withheld = 0;
    Page messages;
    Page facts;
    Page attachments;
    Page others;
  };

  void add(wire::Transcript::Record::Reader record) {
    Context& context = contexts_[copy(record.getContext())];
    const std::string kind = copy(record.getKind());
    const json::View value(view(record.getValue()));
    const bool is_past = record.getCurrent().isValue() && !record.getCurrent().getValue();
    const std::string when = time_text(record.getTime()) + (is_past ? " (no longer current)" : "");
    if (kind == "message") {
      context.messages.line({when});
      print_message(context.messages, value.raw(), "  ");
      return;
    }
    Page& page = kind == "fact" ? context.facts : context.others;
    page.line({when, kind == "fact" ? "" : " " + kind,
               record.hasKey() ? " " + copy(record.getKey()) : "",
               record.hasSource() ? ", from " + copy(record.getSource()) : ""});
    page.block("  ", value.is_string() ? value.text() : json::indent(value.raw()));
  }

  void add(wire::Transcript::FilePart::Reader part) {
    if (part.getOffset() == 0) {
      Context& context = contexts_[copy(part.getContext())];
      const std::string_view type = view(part.getType());
      const std::string name = part.hasName()
                                   ? copy(part.getName())
                                   : "file." + std::string(type.substr(type.find('/') + 1));
      files_.push_back(
          {fmt::format("{:03}-{}-{}", context.number, files_.size() + 1, safe_part(name))});
      context.attachments.line({files_.back().name, ": ", name, ", ", copy(part.getId())});
    }
    files_.back().content.append(part.getData().asChars().begin(), part.getData().size());
  }

  std::map<std::string, Context> contexts_;
  std::vector<File> files_;
};

}  // namespace

Exit export_all(Call& call) {
  if (call.args.has("CONTEXT")) refuse("give a CONTEXT, or else --subject or --prefix");
  const auto make = [&] {
    auto request = call.store().exportMessagesRequest();
    request.setPrefix(wire::text(call.prefix()));
    call.fill_subject(request);
    return request;
  };
  const auto pages = call.all_pages(make);
  const std::optional<std::string> folder = call.args.find("--to");
  if (!folder) {
    call.out.json(Call::joined(pages));
    return Exit::kDone;
  }
  ReadableExport readable;
  for (const auto& page : pages) readable.add(page.result());
  const std::vector<File> files = std::move(readable).files();
  write_checkout(*folder, files);
  if (call.json()) {
    call.out.json(json::Object()
                      .add("folder", *folder)
                      .add("files", json::Array::of(files, std::mem_fn(&File::name)))
                      .json());
  } else {
    call.out.line({fmt::format("Wrote {} to {}; README.txt lists them",
                               counted(files.size(), "file"), *folder)});
  }
  return Exit::kDone;
}

}  // namespace ctxvc::cli
