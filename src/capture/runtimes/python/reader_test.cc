#include "capture/runtimes/python/reader.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "capture/runtimes/note_source.h"
#include "capture/runtimes/python/code_object.h"
#include "capture/runtimes/python/versions.h"

namespace pilotlight::python {
namespace {

// Where the objects of a small process lie. Its one thread is in one function.
constexpr std::uint64_t kStart = 0x7000'0000'0000;
constexpr std::uint64_t kInterpreters = kStart;
constexpr std::uint64_t kInterpreter = kStart + 0x100;
constexpr std::uint64_t kOtherThread = kStart + 0x200;
constexpr std::uint64_t kThread = kStart + 0x300;
constexpr std::uint64_t kCFrame = kStart + 0x400;
constexpr std::uint64_t kFrame = kStart + 0x500;
constexpr std::uint64_t kCode = kStart + 0x600;
constexpr std::uint64_t kType = kStart + 0x700;
constexpr std::uint64_t kLines = kStart + 0x800;
constexpr std::uint64_t kFile = kStart + 0x900;
constexpr std::uint64_t kName = kStart + 0xa00;
constexpr std::uint64_t kEnd =
    kName + 0x60;  // So that the name is the last thing that can be read.
constexpr std::uint64_t kSelf = 0x7100'0000'0000;

class FakePython final : public ProcessMemory {
 public:
  explicit FakePython(std::uint64_t minor) : layout(*FixedLayout(minor)) {
    layout.interpreters = kInterpreters;
    layout.interpreter_threads = 8;
    layout.gil = kEnd;
    Put(kInterpreters, kInterpreter);
    Put(kInterpreter + 8, kOtherThread);
    Put(kOtherThread + kPyThreadNext, kThread);
    Put(kThread + layout.thread_id, kSelf);
    Put(kThread + layout.thread_frame, minor == 11 || minor == 12 ? kCFrame : kFrame);
    Put(kCFrame + layout.cframe_frame, kFrame);
    Put(kFrame + layout.frame_code, kCode);
    Put(kCode, 1);
    Put(kCode + layout.code_flags, 1);
    Put(kCode + kPyObjectType, kType);
    Put(kType + 24, kType + 32);
    Put(kType + 32, 0x65646f63);  // "code"
    if (layout.code_version != 0) Put(kCode + layout.code_version, 77);
    Put(kCode + layout.code_file, kFile);
    Put(kCode + layout.code_name, kName);
    Put(kCode + layout.code_lines, kLines);
    PutText(kFile, "app.py");
    PutText(kName, "first");
  }

  void Put(std::uint64_t address, std::uint64_t word) {
    std::memcpy(&bytes_[address - kStart], &word, sizeof word);
  }

  void PutText(std::uint64_t address, std::string_view text) {
    constexpr std::uint64_t kCompactAscii = 0x64;
    Put(address + kPyObjectLength, text.size());
    Put(address + kPyTextState, kCompactAscii);
    text.copy(&bytes_[address - kStart + layout.ascii_header], text.size());
  }

  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override {
    return address < kStart || address >= kEnd
               ? 0
               : bytes_.copy(to.data(), to.size(), address - kStart);
  }

  std::vector<std::uint64_t> Notes() const {
    const StackCopy no_stack;
    const NoteSource source{no_stack, *this};
    const auto taker = std::make_unique<NoteTaker>();
    taker->thread.thread_pointer = kSelf;
    taker->source = &source;
    std::memcpy(taker->layout, &layout, sizeof layout);
    ReadPythonFrames(taker.get());
    return {taker->notes, taker->notes + taker->count};
  }

  // Of the innermost frame.
  std::string NameIn(std::span<const std::uint64_t> notes) const {
    const auto code = ReadCodeObject(layout, *this, NotedFrame::Take(notes));
    return code ? code->file + ":" + code->name : "gone";
  }

  PythonLayout layout;

 private:
  std::string bytes_ = std::string(kEnd - kStart, '\0');
};

class PythonReader : public testing::TestWithParam<std::uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Minor, PythonReader, testing::Range<std::uint64_t>(9, 15));

TEST_P(PythonReader, NeverNamesTheNextCodeAtAnAddress) {
  for (const auto& [place, text] : {std::pair(kName, "later"), std::pair(kFile, "new.py")}) {
    FakePython python(GetParam());
    const std::vector<std::uint64_t> before = python.Notes();
    EXPECT_EQ(python.NameIn(before), "app.py:first");
    python.PutText(place, text);
    if (python.layout.code_version != 0) python.Put(kCode + python.layout.code_version, 78);
    EXPECT_EQ(python.NameIn(before), "gone");
    EXPECT_TRUE(python.NameIn(python.Notes()).contains(text));
  }
}

TEST_P(PythonReader, DoesNotTrustWhatFreedCodePointsTo) {
  FakePython python(GetParam());
  const std::vector<std::uint64_t> notes = python.Notes();
  for (const std::uint64_t next_free_block : {std::uint64_t{0}, kFrame}) {
    python.Put(kCode, next_free_block);
    EXPECT_EQ(python.NameIn(notes), "gone");
  }
}

TEST_P(PythonReader, NamesAFreedBodyWhileItsTextsLast) {
  FakePython python(GetParam());
  python.Put(kCode + python.layout.code_flags, 0);
  const std::vector<std::uint64_t> notes = python.Notes();
  python.Put(kCode, 0);
  EXPECT_EQ(python.NameIn(notes), "app.py:first");
  python.PutText(kFile, "new.py");
  EXPECT_EQ(python.NameIn(notes), ":first");
  python.PutText(kName, "later");
  EXPECT_EQ(python.NameIn(notes), "gone");
}

TEST_P(PythonReader, SaysWhyItStopped) {
  FakePython python(GetParam());
  EXPECT_EQ(python.Notes().back(), 0);
  python.Put(kFrame + python.layout.frame_previous, kFrame);
  EXPECT_EQ(python.Notes().back(), kPythonUnreadable);
  python.Put(kFrame + python.layout.frame_previous, kEnd);
  EXPECT_EQ(python.Notes().back(), kPythonUnreadable);
}

TEST_P(PythonReader, SurvivesGarbage) {
  std::mt19937_64 random(GetParam());
  const auto somewhere = [&] { return kStart + random() % (kEnd - kStart) / 8 * 8; };
  for (int round = 0; round < 300; ++round) {
    FakePython python(GetParam());
    for (int damage = 0; damage < 40; ++damage) {
      python.Put(somewhere(), damage % 2 == 0 ? somewhere() : random() >> random() % 64);
    }
    const std::vector<std::uint64_t> notes = python.Notes();
    ASSERT_FALSE(notes.empty());
    if (notes.size() >= 3) {
      EXPECT_TRUE(IsValidUtf8(python.NameIn(notes)));
    }
  }
}

}  // namespace
}  // namespace pilotlight::python
