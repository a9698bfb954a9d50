#include "engine/repository/format/row_kinds.h"

#include <algorithm>

#include "engine/repository/format/header.h"
#include "storage/store.h"

namespace ctxvc::keys {
bool is_derived(Row row) {
  const std::optional<RowKind> kind = kind_of(row);
  return kind && kind->saves == RowKind::Saves::kDerive;
}

bool is_growth(const storage::Batch::Write& write, const Header& stored) {
  const Row row = row_of(write.key);
  const RowKind kind = kind_of(row).value();
  if (kind.saves == RowKind::Saves::kReplace || kind.saves == RowKind::Saves::kDerive) return true;
  if (kind.saves == RowKind::Saves::kRewrite || write.kind != storage::Batch::Write::kPut) {
    return false;
  }
  // A checkpoint has an old commit's serial, but counts as growth, because it is written with the
  // new commit that follows that one.
  return row == Row::kCheckpoint ||
         last_number(write.key) >= first_new_number(kind, stored.last_serial, stored.imported);
}

std::optional<TableKind> kind_of(Table table) {
  using enum TableKind::Reach;
  using enum TableKind::Owner;
  // NOLINTBEGIN(bugprone-branch-clone): this is a table.
  // clang-format off
  switch (table) {
    case Table::kOpenCases:         return TableKind{kEveryCopy, kNone};
    case Table::kBackupFolders:     return TableKind{kThisStore, kNone};
    case Table::kContexts:          return TableKind{kEveryCopy, kKeyStart};
    case Table::kDue:               return TableKind{kEveryCopy, kKeyEnd};
    case Table::kRestoreGeneration: return TableKind{kEveryCopy, kNone};
    case Table::kFormat:            return TableKind{kLast,      kNone};
    case Table::kCases:             return TableKind{kEveryCopy, kNone};
    case Table::kCounters:          return TableKind{kEveryCopy, kKeyStart};
    case Table::kChildren:          return TableKind{kEveryCopy, kKeyEnd};
    case Table::kCaseParts:         return TableKind{kEveryCopy, kKeyEnd};
    case Table::kLinksVersion:      return TableKind{kEveryCopy, kNone};
    case Table::kLastSeen:          return TableKind{kEveryCopy, kNone};
    case Table::kMoveUnderWay:      return TableKind{kThisStore, kNone};
    case Table::kNames:             return TableKind{kEveryCopy, kAfterName};
    case Table::kCasePlans:         return TableKind{kMoveOnly,  kNone};
    case Table::kPurges:            return TableKind{kThisStore, kKeyStart};
    case Table::kLedgerReminders:   return TableKind{kThisStore, kKeyStart};
    case Table::kRequests:          return TableKind{kEveryCopy, kValueStart};
    case Table::kSubjects:          return TableKind{kEveryCopy, kKeyEnd};
    case Table::kTokens:            return TableKind{kEveryCopy, kNone};
    case Table::kUnseen:            return TableKind{kEveryCopy, kKeyStart};
    case Table::kReplies:           return TableKind{kEveryCopy, kKeyEnd};
    case Table::kReservations:      return TableKind{kThisStore, kKeyStart};
    case Table::kErasureIndex:      return TableKind{kEveryCopy, kKeyStart};
  }
  // clang-format on
  // NOLINTEND(bugprone-branch-clone)
  return std::nullopt;
}

std::optional<RowKind> kind_of(Row row) {
  using enum RowKind::Number;
  using enum RowKind::Saves;
  using enum RowKind::Place;
  // clang-format off
  switch (row) {
    case Row::kCommit:       return RowKind{kSerial,   kAppend,  kOfCommit};
    case Row::kErasure:      return RowKind{kSerial,   kAppend};
    case Row::kRewriteCount: return RowKind{kNone,     kRewrite};
    case Row::kHeader:       return RowKind{kNone,     kReplace};
    case Row::kIdIndex:      return RowKind{kSerial,   kAppend,  kIdIndex};
    case Row::kJournal:      return RowKind{kSerial,   kAppend};
    case Row::kCheckpoint:   return RowKind{kSerial,   kAppend,  kOfCommit};
    case Row::kRevokedLinks: return RowKind{kNone,     kRewrite};
    case Row::kImported:     return RowKind{kPosition, kAppend};
    case Row::kNote:         return RowKind{kSerial,   kAppend,  kUnderCommit};
    case Row::kRef:          return RowKind{kSerial,   kReplace};
    case Row::kFormat1Links: return RowKind{kNone,     kRewrite};
    case Row::kValue:        return RowKind{kValueId,  kAppend};
    case Row::kSegment:
    case Row::kVectors:      return RowKind{kNone,     kDerive};
  }
  // clang-format on
  return std::nullopt;
}

std::vector<Row> all_rows() {
  std::vector<Row> all;
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (kind_of(Row{letter})) all.push_back(Row{letter});
  }
  return all;
}

ContextId context_of(std::string_view key) { return Decoder(key.substr(1)).id<ContextId>(); }

Row row_of(std::string_view key) {
  Decoder in(key);
  in.bytes(sizeof(Table) + sizeof(ContextId));
  return Row{in.bytes(1)[0]};
}

Serial writer_of_row(std::string_view key) {
  const std::optional<RowKind> kind = kind_of(row_of(key));
  if (kind && kind->number == RowKind::Number::kValueId)
    return writer_of(ValueId{last_number(key)});
  return kind && kind->number == RowKind::Number::kSerial ? Serial{last_number(key)}
                                                          : Serial::kNone;
}

std::string owner_of(std::string_view key, std::string_view value) {
  const std::optional<TableKind> kind = kind_of(Table{key.at(0)});
  Decoder in(value);
  switch (kind ? kind->owner : TableKind::Owner::kNone) {
    case TableKind::Owner::kNone:
      return {};
    case TableKind::Owner::kKeyStart:
      return std::string(context_of(key).view());
    case TableKind::Owner::kKeyEnd:
      return std::string(key.substr(key.size() - sizeof(ContextId)));
    case TableKind::Owner::kAfterName:
      in.text();  // Skip the name. A bucket that holds several names belongs to its first context.
      break;
    case TableKind::Owner::kValueStart:
      break;
  }
  return std::string(in.id<ContextId>().view());
}

uint64_t first_new_number(const RowKind& kind, Serial last_serial, uint64_t imported) {
  if (kind.number == RowKind::Number::kPosition) return imported;
  const Serial first = next(last_serial);
  return kind.number == RowKind::Number::kValueId ? raw(value_id(first, 0)) : raw(first);
}

bool is_rewrite(const ContextId& context, const Header& stored, const storage::Batch& batch) {
  const std::string prefix = of_context(context);
  return std::ranges::any_of(batch.writes, [&](const storage::Batch::Write& write) {
    return write.key.starts_with(prefix) && !is_growth(write, stored);
  });
}

}  // namespace ctxvc::keys
