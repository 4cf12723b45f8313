#include "runtimes/python/objects.h"

#include <gtest/gtest.h>

#include <random>

#include "base/text.h"
#include "runtimes/python/task_list.h"
#include "runtimes/python/thread_states.h"
#include "runtimes/testing/fake_python.h"

namespace pilotlight::python {
namespace {

class PythonObjects : public testing::TestWithParam<std::uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Minor, PythonObjects, testing::Range<std::uint64_t>(9, 15));

TEST_P(PythonObjects, ListsTheThreadsEvenOfACycle) {
  FakePython python(GetParam());
  python.Put(kInterpreters + 8, kInterpreter);
  const Objects objects(python.layout, python);
  ASSERT_EQ(ThreadStates(objects).size(), 2);
  EXPECT_EQ(ThreadStates(objects).back().pthread, kSelf);
  python.Put(kThread + kPyThreadNext, kOtherThread);
  EXPECT_LE(ThreadStates(objects).size(), 1024);
}

TEST_P(PythonObjects, GarbageGivesNoTasksAndOnlyValidText) {
  std::mt19937_64 random(GetParam());
  const auto somewhere = [&] { return kStart + random() % (kEnd - kStart) / 8 * 8; };
  for (int round = 0; round < 40; ++round) {
    FakePython python(GetParam());
    python.layout.modules = somewhere();
    for (int damage = 0; damage < 400; ++damage) {
      python.Put(somewhere(), damage % 4 != 0 ? somewhere() : random() >> random() % 64);
    }
    Objects objects(python.layout, python);
    TaskList tasks(objects);
    EXPECT_FALSE(tasks.IsImported());
    for (int probe = 0; probe < 10; ++probe) {
      EXPECT_FALSE(tasks.Read(somewhere()));
      EXPECT_EQ(objects.Attribute(somewhere(), "_name"), 0);
      EXPECT_TRUE(IsValidUtf8(objects.AttributeOf(somewhere(), somewhere())));
    }
  }
}

}  // namespace
}  // namespace pilotlight::python
