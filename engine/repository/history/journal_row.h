#pragma once

#include "engine/repository/history/journal.h"

// A journal entry as it is stored, for what copies one to another store.
namespace ctxvc {

std::string encode(const JournalEntry& entry);
JournalEntry decode_journal(Serial serial, std::string_view row);

// Visits every reference to a value, those to none included.
void for_each_value(JournalEntry& entry, const std::function<void(ValueId&)>& visit);

}  // namespace ctxvc
