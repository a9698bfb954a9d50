#pragma once

#include "engine/repository/history/journal.h"

// The stored form of a journal entry, for code that copies entries to another store.
namespace ctxvc {

std::string encode(const JournalEntry& entry);
JournalEntry decode_journal(Serial serial, std::string_view row);

// Visits every value id in the entry, including those that are ValueId::kNone.
void for_each_value(JournalEntry& entry, const std::function<void(ValueId&)>& visit);

}  // namespace ctxvc
