#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/print_certificate.h"
#include "cli/print_rules.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

using wire::text;

// With --prefix there is no CONTEXT, so the first word is the KEY.
struct Place {
  explicit Place(const Call& call) : prefix(call.prefix()) {
    if (prefix.empty() ? !call.args.has("CONTEXT") : call.args.has("KEY"))
      refuse("give either a CONTEXT or --prefix");
    context = prefix.empty() ? call.args["CONTEXT"] : "";
    key = call.args[prefix.empty() ? "KEY" : "CONTEXT"];
  }

  std::string prefix;
  std::string context;
  std::string key;
};

Exit forget(Call& call) {
  const Arguments& args = call.args;
  args.exclude("--now", "--after");
  // An unset shell variable must not widen what is forgotten.
  const std::vector<std::string> texts = args.all("--text");
  if (std::ranges::count(texts, "") > 0) refuse("--text is empty");
  if (args.has("--attachment") && args["--attachment"].empty()) refuse("--attachment is empty");

  const bool is_case = args.has("--subject") || args.has("--everywhere");
  if (!is_case && !texts.empty() && !args.has("CONTEXT") && !args.has("--prefix"))
    refuse("say where to forget: give a CONTEXT, --prefix, --subject or --everywhere");
  const std::optional<Place> place = is_case ? std::nullopt : std::optional<Place>(call);
  if (place && place->prefix.empty())
    call.warn_of_contexts_below("use --prefix to forget there too");
  auto request = call.store().forgetRequest();
  request.setContext(text(place ? place->context : args["CONTEXT"]));
  request.setPrefix(text(call.prefix()));
  if (place) request.setKey(text(place->key));
  request.setAll(place && place->key.empty() && texts.empty() && !args.has("--attachment"));
  if (!texts.empty()) request.setText(text(texts[0]));
  auto more = request.initTexts(std::max<size_t>(texts.size(), 1) - 1);
  for (unsigned i = 0; i < more.size(); ++i) more.set(i, text(texts[i + 1]));
  request.setAttachment(text(args["--attachment"]));
  call.fill_subject(request);
  request.setEverywhere(args.has("--everywhere"));
  request.setCase(text(args["--case"]));
  request.setNoWait(args.has("--no-wait"));
  request.setReason(text(args["--reason"]));
  request.setAuthor(text(call.author()));
  if (const auto after = args.parsed("--after", parse_duration))
    request.getAfter().setValue(after->count());
  request.setNow(args.has("--now"));
  request.setDryRun(args.has("--dry-run"));
  request.setInsideWords(args.has("--inside-words"));
  return call.answer(kj::mv(request), [&](wire::Forgotten::Reader done) {
    is_case ? print_case(call.out, done) : print_forgotten(call.out, done, args.has("--dry-run"));
  });
}

Exit restore(Call& call) {
  const Arguments& args = call.args;
  const bool is_case = args.has("--certificate") || (args.has("--subject") && !args.has("CONTEXT"));
  const bool key_comes_first = !is_case && args.has("--prefix") && !args.has("--receipt");
  if (!is_case &&
      (!args.has("CONTEXT") ||
       (key_comes_first ? args.has("KEY") : args.has("KEY") == args.has("--receipt")))) {
    refuse(
        "give CONTEXT KEY, CONTEXT --receipt NUMBER, --prefix PREFIX KEY, --subject ID or "
        "--certificate ID");
  }
  auto request = call.store().restoreRequest();
  call.fill(request.getFact());
  if (key_comes_first) {
    request.getFact().setContext("");
    request.getFact().setKey(text(args["CONTEXT"]));
  }
  request.setReceipt(args.parsed("--receipt", parse_number<uint64_t>).value_or(0));
  request.setPrefix(text(call.prefix()));
  if (args.has("--certificate")) request.setCertificate(text(args["--certificate"]));
  return call.answer(kj::mv(request), [&](wire::Restored::Reader restored) {
    const auto receipts = restored.getReceipts();
    if (is_case) {
      for (const auto receipt : receipts)
        call.out.line({"restored ", wire::copy(receipt.getContext())});
      return print_certificate(call.out, wire::view(restored.getCertificate()));
    }
    if (receipts.size() == 0) return print_committed(call.out, restored.getCommitted());
    for (const auto receipt : receipts) print_receipt(call.out, receipt);
    if (!args.has("--prefix") && receipts[0].hasPrefix()) {
      tell(fmt::format(
          "that forget was of all under {0}; to restore the others too, add --prefix {0}",
          in_quotes(wire::view(receipts[0].getPrefix()))));
    }
  });
}

Exit audit(Call& call) {
  const Place place(call);
  const auto make = [&] {
    auto request = call.store().auditRequest();
    request.setContext(text(place.context));
    request.setPrefix(text(place.prefix));
    request.setKey(text(place.key));
    return request;
  };
  return call.answer_pages(make, [&](auto page) { print_audit(call.out, page); });
}

Exit drop(Call& call) {
  if (call.args.has("CONTEXT") == call.args.has("--prefix"))
    refuse("give either a CONTEXT or --prefix");
  const Place place(call);
  const bool is_dry_run = call.args.has("--dry-run");
  if (place.prefix.empty()) call.warn_of_contexts_below("use --prefix to drop them too");
  auto request = call.request(&Store::dropRequest);
  request.setPrefix(text(place.prefix));
  request.setDryRun(is_dry_run);
  if (!is_dry_run)
    Call::require_main(
        place.prefix.empty() ? place.context : environment("CTXVC_CONTEXT").value_or(""), "drop");
  return call.answer(kj::mv(request), [&](wire::Dropped::Reader result) {
    for (const auto name : result.getNames()) {
      if (is_dry_run) call.out.line({wire::copy(name)});
    }
    call.out.line({is_dry_run ? "Would drop " : "Dropped ",
                   result.hasNames() ? counted(result.getContexts(), "context") + " under " : "",
                   wire::copy(result.getDropped())});
    if (result.getBackupsBehind() > 0) tell(backups_behind_text(result.getBackupsBehind()));
  });
}

Exit label(Call& call) {
  const Arguments& args = call.args;
  if (args.has("CONTEXT") && args["CONTEXT"].empty()) refuse("CONTEXT is empty");
  auto request = call.request(&Store::labelRequest);
  request.setPrefix(text(call.prefix()));
  call.fill(request.getAbout());
  request.setFromMetadata(text(args["--from-metadata"]));
  request.setRemove(args.has("--remove"));
  request.setDryRun(args.has("--dry-run"));
  return call.answer(kj::mv(request), [&](wire::Labelled::Reader done) {
    constexpr std::array kVerbs = {"Labelled ", "Would label ", "Removed the label from ",
                                   "Would remove the label from "};
    call.out.line(
        {kVerbs.at(2 * int{args.has("--remove")} + int{args.has("--dry-run")}),
         counted(done.getContexts(), "context"),
         done.getSkipped() == 0
             ? ""
             : fmt::format(", and passed over {} with no such metadata", done.getSkipped())});
  });
}

Exit certificate(Call& call) {
  const std::string action = call.args.action({"list", "show", "verify", "key"});
  const bool needs_one = action == "show" || action == "verify";
  const std::string given = call.args["ID"];
  if (needs_one == given.empty()) refuse("give `list`, `show ID`, `verify FILE` or `key`");
  if (action == "key") {
    return call.answer(call.store().certificateKeyRequest(), [&](wire::PublicKey::Reader key) {
      print_lines(call.out, wire::view(key.getPem()));
    });
  }
  if (action == "verify") {
    const std::string file = read_input(given, limits::kValueBytesMax);
    json::require_valid(without_bom(file), input_name(given));
    auto request = call.store().verifyCertificateRequest();
    request.setCertificate(text(std::string(without_bom(file))));
    return call.answer(kj::mv(request), [&](wire::CertificateResult::Reader result) {
      call.out.line({{"This store signed it, and it is unchanged.", Style::kGreen}});
      print_certificate(call.out, wire::view(result.getCertificate()));
    });
  }
  const auto make = [&] {
    auto request = call.store().listCertificatesRequest();
    request.setId(text(given));
    request.setPending(call.args.has("--pending"));
    return request;
  };
  if (action == "list")
    return call.answer_pages(make, [&](auto page) { print_certificates(call.out, page); });
  const auto reply = call.client().send(make());
  const std::string_view one = wire::view(reply.result().getCertificates()[0]);
  call.json() ? call.out.json(std::string(one)) : print_certificate(call.out, one);
  return Exit::kDone;
}

}  // namespace

Command drop_command() {
  return {"drop",
          "[CONTEXT]",
          "Erase a context and all its history",
          {{"prefix", 0, "PREFIX", "Every context under it, instead of CONTEXT"},
           {"dry-run", 0, "", "Only list those under the prefix"}},
          {"ctxvc drop trip", "ctxvc drop --prefix trials --dry-run"},
          drop};
}

std::vector<Command> forgetting_commands() {
  return {
      {"forget",
       "[CONTEXT [KEY]]",
       "Erase a key, a text, an attachment, a whole context or a person from all history",
       {{"text", 0, "TEXT", "Every copy of this text, instead of a key"},
        {"attachment", 0, "ID", "This attachment and the facts derived from it, instead of a key"},
        {"inside-words", 0, "", "Also where it is part of a longer word or number"},
        {"prefix", 0, "PREFIX", "Every context under it, instead of CONTEXT"},
        {"subject", 0, "ID",
         "This person's contexts, and their data and each --text in the others"},
        kTenantFlag,
        {"everywhere", 0, "", "Each --text in the whole store"},
        {"case", 0, "NUMBER", "Your number for the request, for the certificate of those two"},
        {"no-wait", 0, "", "With those two: return once the request is stored"},
        {"reason", 0, "TEXT", "For the receipt"},
        {"author", 0, "NAME", "For the receipt (default: $CTXVC_AUTHOR, else $USER)"},
        {"after", 0, "DURATION", "How long it can be restored (default: 24h)"},
        {"now", 0, "", "No grace period; return once it is erased"},
        {"dry-run", 0, "", "Only show the reach"}},
       {"ctxvc forget support/42 phone --reason 'asked by the customer'",
        "ctxvc forget --prefix users/17 --text ada@example.com --now",
        "ctxvc forget --subject 17 --text 'Ada Lovelace' --case DSR-204 --dry-run"},
       forget},
      {"restore",
       "[CONTEXT [KEY]]",
       "Undo a deprecation, an expiry, or a forget in its grace period",
       write_flags(
           {{"receipt", 0, "NUMBER", "Undo this forget"},
            {"prefix", 0, "PREFIX", "In every context under it; with a KEY, instead of CONTEXT"},
            {"certificate", 0, "ID",
             "Undo this whole request; so does --subject with no CONTEXT"}}),
       {"ctxvc restore support/42 address", "ctxvc restore support/42 --receipt 57",
        "ctxvc restore users/17/chat --receipt 9 --prefix users/17", "ctxvc restore --subject 17"},
       restore},
      {"audit",
       "[CONTEXT [KEY]]",
       "Show what was decided and why, erasures and alerts",
       {{"prefix", 0, "PREFIX", "Every context under it, instead of CONTEXT"}},
       {"ctxvc audit returns/7 amount", "ctxvc audit --prefix returns"},
       audit},
      {"label",
       "[CONTEXT]",
       "Say whom existing contexts are about",
       {kSubjectFlag,
        {"prefix", 0, "PREFIX", "Every context under it, instead of CONTEXT"},
        {"from-metadata", 0, "NAME", "Take the ids from this member of commits' metadata"},
        kTenantFlag,
        {"remove", 0, "", "Take the label off"},
        {"dry-run", 0, "", "Only count the contexts"}},
       {"ctxvc label --prefix users/17 --subject 17", "ctxvc label --from-metadata user_id"},
       label},
      {"certificate",
       "ACTION [ID|FILE]",
       "Show requests to forget; ACTION is list, show (an ID), verify (a FILE) or key",
       {{"pending", 0, "", "List only those that are not finished"}},
       {"ctxvc certificate list --pending", "ctxvc certificate verify DSR-204.json"},
       certificate},
  };
}

}  // namespace ctxvc::cli
