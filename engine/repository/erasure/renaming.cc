#include "engine/repository/erasure/renaming.h"

#include <algorithm>

#include "base/limits.h"
#include "engine/repository/children/inherited.h"
#include "engine/text/redaction/names.h"

namespace ctxvc {
namespace {

using NewNames = std::map<std::string_view, std::string_view>;

void change_names(Context& context, NewNames names) {
  std::erase_if(names, [&](const auto& it) { return context.ref_table().find(it.second); });
  if (names.empty()) return;
  for (const auto& [from, to] : names) {
    const Ref* found = context.ref_table().find(from);
    if (found == nullptr) continue;
    Ref ref = *found;
    context.erase_ref(ref);
    ref.name = to;
    context.put_ref(std::move(ref));
  }
  read_journal(context, Serial::kNone, context.last_serial(), [&](JournalEntry entry) {
    if (const auto found = names.find(entry.branch); found != names.end()) {
      entry.branch = found->second;
      write_journal(context, entry);
    }
    return true;
  });
}

}  // namespace

std::vector<Rename> plan_renames(Repository& repository, Context& context,
                                 const privacy::Redactor& texts) {
  std::map<std::string, Rename> all;
  for (const auto& [name, ref] : context.refs()) all[name] = {ref.serial};
  read_journal(context, Serial::kNone, context.last_serial(), [&](const JournalEntry& entry) {
    all.try_emplace(entry.branch, Rename{entry.serial, /*is_in_journal=*/true});
    return true;
  });
  std::vector<Rename> renames;
  std::set<std::string> given;
  for (auto& [name, rename] : all) {
    const auto cut = name == kMainBranch ? std::nullopt : privacy::redact_name(texts, name);
    if (!cut || is_followed(repository, context.name(), name)) continue;
    constexpr size_t kRoomForNumber = 24;
    const std::string stem(utf8_prefix(*cut, limits::kNameBytesMax - kRoomForNumber));
    rename.name = stem;
    for (size_t n = given.size() + 2; all.contains(rename.name) || given.contains(rename.name); ++n)
      rename.name = fmt::format("{}-{}", stem, n);
    given.insert(rename.name);
    rename.old_size = name.size();
    rename.old_name = name;
    renames.push_back(rename);
  }
  return renames;
}

std::vector<Rename> locate_renames(Context& context, std::vector<Rename> renames) {
  for (Rename& each : renames) {
    if (each.is_in_journal) {
      read_journal(context, each.row, each.row, [&](const JournalEntry& entry) {
        each.old_name = entry.branch;
        return false;
      });
      continue;
    }
    for (const auto& [name, ref] : context.refs()) {
      if (ref.serial == each.row) each.old_name = name;
    }
  }
  std::erase_if(renames, [](const Rename& it) {
    return it.old_name.size() != it.old_size || it.old_name == kMainBranch;
  });
  return renames;
}

void apply_renames(Context& context, const std::vector<Rename>& renames) {
  NewNames names;
  for (const Rename& each : renames) names.emplace(each.old_name, each.name);
  change_names(context, std::move(names));
}

void undo_renames(Context& context, const std::vector<Rename>& renames) {
  NewNames names;
  for (const Rename& each : renames) names.emplace(each.name, each.old_name);
  change_names(context, std::move(names));
}

}  // namespace ctxvc
