#include "runtimes/python/reader.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "runtimes/python/code_object.h"
#include "runtimes/python/versions.h"
#include "runtimes/reader_source.h"
#include "runtimes/testing/fake_python.h"

namespace pilotlight::python {
namespace {

class PythonReader : public testing::TestWithParam<std::uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Minor, PythonReader, testing::Range<std::uint64_t>(9, 15));

TEST_P(PythonReader, NeverNamesTheNextCodeAtAnAddress) {
  for (const auto& [place, text] : {std::pair(kName, "later"), std::pair(kFile, "new.py")}) {
    FakePython python(GetParam());
    const std::vector<std::uint64_t> before = python.Output();
    EXPECT_EQ(python.NameIn(before), "app.py:first");
    python.PutText(place, text);
    if (python.layout.code_version != 0) python.Put(kCode + python.layout.code_version, 78);
    EXPECT_EQ(python.NameIn(before), "gone");
    EXPECT_TRUE(python.NameIn(python.Output()).contains(text));
  }
}

TEST_P(PythonReader, DoesNotTrustWhatFreedCodePointsTo) {
  FakePython python(GetParam());
  const std::vector<std::uint64_t> output = python.Output();
  for (const std::uint64_t next_free_block : {std::uint64_t{0}, kFrame}) {
    python.Put(kCode, next_free_block);
    EXPECT_EQ(python.NameIn(output), "gone");
  }
}

TEST_P(PythonReader, NamesAFreedBodyWhileItsTextsLast) {
  FakePython python(GetParam());
  python.Put(kCode + python.layout.code_flags, 0);
  const std::vector<std::uint64_t> output = python.Output();
  python.Put(kCode, 0);
  EXPECT_EQ(python.NameIn(output), "app.py:first");
  python.PutText(kFile, "new.py");
  EXPECT_EQ(python.NameIn(output), ":first");
  python.PutText(kName, "later");
  EXPECT_EQ(python.NameIn(output), "gone");
}

TEST_P(PythonReader, SaysWhyItStopped) {
  FakePython python(GetParam());
  EXPECT_EQ(python.Output().back(), 0);
  python.Put(kFrame + python.layout.frame_previous, kFrame);
  EXPECT_EQ(python.Output().back(), kPythonUnreadable);
  python.Put(kFrame + python.layout.frame_previous, kEnd);
  EXPECT_EQ(python.Output().back(), kPythonUnreadable);
}

TEST_P(PythonReader, SurvivesGarbage) {
  std::mt19937_64 random(GetParam());
  const auto somewhere = [&] { return kStart + random() % (kEnd - kStart) / 8 * 8; };
  for (int round = 0; round < 300; ++round) {
    FakePython python(GetParam());
    for (int damage = 0; damage < 40; ++damage) {
      python.Put(somewhere(), damage % 2 == 0 ? somewhere() : random() >> random() % 64);
    }
    const std::vector<std::uint64_t> output = python.Output();
    ASSERT_FALSE(output.empty());
    if (output.size() >= 3) {
      EXPECT_TRUE(IsValidUtf8(python.NameIn(output)));
    }
  }
}

}  // namespace
}  // namespace pilotlight::python
