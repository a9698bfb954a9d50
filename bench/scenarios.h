#pragma once

#include <array>
#include <string_view>

#include "bench/harness/bench.h"

// A scenario starts what it compares, checks every answer that it times, and adds rows to the
// report. To add one, define it in its group's file and list it here.
namespace ctxvc::bench {

void turn_against_floor(Bench& bench);
void turn_on_long_thread(Bench& bench);
void turn_on_deep_history(Bench& bench);
void commits_from_many_connections(Bench& bench);
void read_latest(Bench& bench);
void read_old(Bench& bench);
void render_cached(Bench& bench);
void calls_beside_writers(Bench& bench);
void render_bill(Bench& bench);
void turn_beside_attachment(Bench& bench);
void render_window(Bench& bench);
void branch_diff_merge(Bench& bench);
void turn_under_policy(Bench& bench);
void turn_with_upkeep(Bench& bench);
void erasure_in_large_store(Bench& bench);
void forget_subjects(Bench& bench);
void forget_subjects_on_postgres(Bench& bench);
void turn_during_backup(Bench& bench);
void search_messages(Bench& bench);
void disk_after_gc(Bench& bench);
void memory_and_start(Bench& bench);
void soak(Bench& bench);
void turn_on_postgres(Bench& bench);
void commits_through_several_daemons(Bench& bench);
void disk_on_postgres(Bench& bench);
void cli_against_git(Bench& bench);
void micro_benchmarks(Bench& bench);

struct Scenario {
  std::string_view name;  // The part before a slash names a group.
  std::string_view summary;
  void (*run)(Bench&);
};

inline constexpr auto kScenarios = std::to_array<Scenario>({
    {"turn/floor", "A turn, beside a bare append and sync", turn_against_floor},
    {"turn/long", "A turn at 1,000 messages, beside snapshots in Redis", turn_on_long_thread},
    {"history", "A turn at 100,000 commits, beside one at 100", turn_on_deep_history},
    {"throughput", "Commits from 64 connections, beside Redis", commits_from_many_connections},
    {"neighbours", "A render and a turn beside four writers of other contexts",
     calls_beside_writers},
    {"read/latest", "A cached read of the whole state, beside LRANGE", read_latest},
    {"read/old", "An uncached read of an old commit", read_old},
    {"render/time", "A cached render at 1,000 and 100,000 messages", render_cached},
    {"render/bill", "Anthropic's bill for input, beside the bill with no cache", render_bill},
    {"render/window", "Ids that a graded window keeps, beside a sliding window", render_window},
    {"attachment", "Turns and memory while a 50 MiB file goes in and out", turn_beside_attachment},
    {"branch", "Branch, diff and merge at 100,000 facts, beside 100", branch_diff_merge},
    {"policy", "A turn under a 50-field policy, beside one under none", turn_under_policy},
    {"upkeep", "A turn with every job, patches and a canary, beside none", turn_with_upkeep},
    {"erasure", "Hiding and erasing in a 1 GB store, and turns meanwhile", erasure_in_large_store},
    {"subject/rocksdb", "Forgetting people among a million messages", forget_subjects},
    {"subject/postgres", "The same on PostgreSQL", forget_subjects_on_postgres},
    {"backup", "Backing up 50,000 contexts, and turns meanwhile", turn_during_backup},
    {"search", "A search of 100,000 messages, in one context and in 5,000", search_messages},
    {"disk", "The data folder after gc, beside the raw messages", disk_after_gc},
    {"memory", "Memory and start-up with a million commits", memory_and_start},
    {"soak", "Memory, disk and errors under a steady mixed load", soak},
    {"postgres/turn", "A turn on PostgreSQL, beside a bare INSERT", turn_on_postgres},
    {"postgres/throughput", "Commits through 1, 2 and 3 daemons", commits_through_several_daemons},
    {"postgres/disk", "Tables and WAL, beside the raw messages", disk_on_postgres},
    {"cli", "One call of the command, beside git", cli_against_git},
    {"micro", "The work done on each message, in process", micro_benchmarks},
});

}  // namespace ctxvc::bench
