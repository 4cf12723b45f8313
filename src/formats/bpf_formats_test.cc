#include "formats/testing/imported.h"

namespace pilotlight {
namespace {

TEST(Bpftrace, ReadsItsJsonOutput) {
  const Imported read = Import(R"({"type": "attached_probes", "data": {"probes": 1}}
{"type": "map", "data": {"@": {"\n    vfs_read+9\n,\n    read+1\n    main+2\n,app": 4, ",,app": 1}}}
{"type": "map", "data": {"@n": 5}}
)");
  EXPECT_EQ(Sums(read), (FoldedSums{{"main;read;vfs_read", 4}, {"", 1}}));
  EXPECT_EQ(FirstLabels(read), "key=app");
  EXPECT_EQ(Warnings(read), "skipped 1 record, at line 3: its map has no stacks");
}

TEST(Bpftrace, PutsTheKernelOnTopInEitherOrder) {
  const Imported read = Import(SampleFile("app.bpftrace.txt"));
  EXPECT_EQ(Sums(read), (FoldedSums{{"main;read;entry_SYSCALL_64_after_hwframe;vfs_read", 12},
                                    {"main;0x55d0c0de1234", 30},
                                    {"", 2}}));
  EXPECT_EQ(Kinds(read, SamplesOf(read)[0]), "nnkk");
  EXPECT_EQ(FirstLabels(read), "key=my server 2");
  EXPECT_EQ(Sums(Import("@us[\n main+1\n,\n 0xffffffff81000000\n]: 3\n"), "@us"),
            (FoldedSums{{"main;[unknown]", 3}}));
}

TEST(Bcc, ReadsStacksWithAndWithoutTheDelimiter) {
  const std::string text = SampleFile("app.bcc.txt");
  for (const Imported& read : {Import(text), Import(Replaced(text, "    --\n", ""))}) {
    EXPECT_EQ(Sums(read), (FoldedSums{{"main;read;entry_SYSCALL_64_after_hwframe;vfs_read", 12},
                                      {"main;[unknown]", 30}}));
    EXPECT_EQ(Kinds(read, SamplesOf(read)[0]), "nnkk");
    EXPECT_EQ(FirstLabels(read), "pid=1200 thread=my server 2");
  }
}

TEST(Bcc, ReadsEachToolsWayOfPrintingAFrame) {
  const std::vector<std::pair<std::string, std::string>> kernel_and_user = {
      {"vfs_read+0x95", "main+0x1f"},
      {"b'vfs_read'", "b'main'"},
      {"ffffffff81001234 vfs_read+0x95", "55d0c0de1400     main+0x1f"},
      {"0xffffffff81001234 vfs_read", "0x000055d0c0de1400 main"},
      {"0xffffffff81001234 vfs_read+0x95 [kernel]", "0x000055d0c0de1400 main+0x1f [app]"},
      {"#0  0xffffffff81001234 vfs_read+0x95", "#1  0x000055d0c0de1400 main+0x1f (/app+0x1400)"},
      {"0 [<ffffffff81001234>] vfs_read+0x95", "1 [<000055d0c0de1400>] main+0x1f app.c:12"},
  };
  for (const auto& [kernel, user] : kernel_and_user) {
    const Imported read =
        Import(fmt::format("    {}\n    --\n    {}\n    -    app (12)\n        3\n", kernel, user));
    EXPECT_EQ(Sums(read), (FoldedSums{{"main;vfs_read", 3}})) << kernel;
    EXPECT_EQ(Kinds(read, SamplesOf(read)[0]), "nk") << kernel;
    EXPECT_EQ(Warnings(read), "") << kernel;
  }
}

TEST(Bcc, KeepsNamesWithBlanksWhole) {
  for (const std::string name : {"f(int, char) [clone .cold]", "operator new[](unsigned long)",
                                 "Sum::operator+(Sum const&) const", "[Missed User Stack]"}) {
    EXPECT_EQ(Sums(Import(fmt::format("  {}\n    3\n", name))), (FoldedSums{{name, 3}}));
    EXPECT_EQ(Sums(Import(fmt::format("  {}+0x1f [app]\n    3\n", name))), (FoldedSums{{name, 3}}));
  }
}

TEST(Bcc, ShowsNoKernelAddress) {
  for (const std::string_view frame :
       {"0xffffffff81001234", "#0  0xffffffff81001234 [unknown]", "ffffffff81001234 Unknown",
        "0 [<ffffffff81001234>] <null sym>"}) {
    EXPECT_EQ(Sums(Import(fmt::format("    {}\n    -    app (12)\n        3\n", frame))),
              (FoldedSums{{"[unknown]", 3}}));
  }
}

TEST(Bcc, TakesTheThreadFromBeforeItsStack) {
  const Imported read = Import("10:00:05\n\n    app [12]\n  read\n  main\n    7\n");
  EXPECT_EQ(Sums(read), (FoldedSums{{"main;read", 7}}));
  EXPECT_EQ(FirstLabels(read), "pid=12 thread=app");
  EXPECT_EQ(Warnings(read), "");
}

TEST(Bcc, LosesOnlyTheRecordWithoutAValue) {
  const std::string record = "    f(int, char)\n    main\n    -    app (12)\n";
  const Imported read = Import(record + "\n" + record + "        3\n");
  EXPECT_EQ(Sums(read), (FoldedSums{{"main;f(int, char)", 3}}));
  EXPECT_EQ(Warnings(read), "skipped 1 record, at line 1: its value is missing");
}

TEST(Bcc, TakesNoBlockedTimeForACountWhereTheHeadingIsMissing) {
  const std::string text = "    __schedule\n    do_nanosleep\n    -    app (12)\n        900\n";
  EXPECT_EQ(Total(Import(text), "blocked").sum, 900);
  EXPECT_FALSE(Total(Import(text)).has_counts());
  EXPECT_EQ(Total(Import("Sampling at 49 Hertz\n" + text), "samples").count, 900);
}

TEST(Bcc, GivesWakeuptimesStackToTheWaker) {
  const std::string text =
      "\ttarget:          sshd\n\tffffffff81001234 pollwake+0x1c\n"
      "\tffffffff81005678 ret_from_fork+0x2\n\t          waker: kworker/0:2\n\t4000\n";
  for (const Imported& read : {Import(text), Import(Replaced(text, "\t", "    "))}) {
    EXPECT_EQ(Sums(read, "blocked"), (FoldedSums{{"ret_from_fork;pollwake", 4000}}));
    EXPECT_EQ(FirstLabels(read), "target=sshd thread=kworker/0:2");
  }
}

TEST(Bcc, ChainsOffwaketimesTwoStacks) {
  const Imported read = Import(SampleFile("app.offwaketime.txt"));
  EXPECT_EQ(Sums(read, "blocked"),
            (FoldedSums{{"main;read;pipe_read;schedule;[woken by];pipe_write;"
                         "entry_SYSCALL_64_after_hwframe;write;flush",
                         700}}));
  EXPECT_EQ(Kinds(read, SamplesOf(read)[0]), "nnkknkknn");
  EXPECT_EQ(FirstLabels(read), "thread=my server 2 tid=1200 waker=log writer");
}

TEST(Bcc, ReadsMemleaksLastReport) {
  const Imported read = Import(SampleFile("app.memleak.txt"));
  EXPECT_EQ(Sums(read), (FoldedSums{{"main;make_node", 128}, {"main;libz.so.1", 4096}}));
  EXPECT_EQ(Total(read, "inuse_objects").sum, 3);
  EXPECT_EQ(read.batch.types[0].aggregation, Aggregation::kGauge);
  EXPECT_EQ(Warnings(read), "of its 2 reports the last was read, from line 5");
}

TEST(Bcc, LosesOnlyMemleaksDamagedRecord) {
  const Imported read = Import(Replaced(SampleFile("app.memleak.txt"), "4096", "4x96"));
  EXPECT_EQ(Sums(read), (FoldedSums{{"main;make_node", 128}}));
  EXPECT_TRUE(Warnings(read).starts_with("skipped 1 record, at line 10"));
}

}  // namespace
}  // namespace pilotlight
