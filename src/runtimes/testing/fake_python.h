#pragma once

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "runtimes/python/code_object.h"
#include "runtimes/python/reader.h"
#include "runtimes/python/versions.h"
#include "runtimes/reader_source.h"

namespace pilotlight::python {

// Where the objects of a small process lie. Its one thread is in one function.
inline constexpr std::uint64_t kStart = 0x7000'0000'0000;
inline constexpr std::uint64_t kInterpreters = kStart;
inline constexpr std::uint64_t kInterpreter = kStart + 0x100;
inline constexpr std::uint64_t kOtherThread = kStart + 0x200;
inline constexpr std::uint64_t kThread = kStart + 0x300;
inline constexpr std::uint64_t kCFrame = kStart + 0x400;
inline constexpr std::uint64_t kFrame = kStart + 0x500;
inline constexpr std::uint64_t kCode = kStart + 0x600;
inline constexpr std::uint64_t kType = kStart + 0x700;
inline constexpr std::uint64_t kLines = kStart + 0x800;
inline constexpr std::uint64_t kFile = kStart + 0x900;
inline constexpr std::uint64_t kName = kStart + 0xa00;
inline constexpr std::uint64_t kEnd =
    kName + 0x60;  // So that the name is the last thing that can be read.
inline constexpr std::uint64_t kSelf = 0x7100'0000'0000;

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

  std::vector<std::uint64_t> Output() const {
    const StackCopy no_stack;
    const ReaderSource source{no_stack, *this};
    const auto context = std::make_unique<ReaderContext>();
    context->thread.thread_pointer = kSelf;
    context->source = &source;
    std::memcpy(context->layout, &layout, sizeof layout);
    ReadPythonFrames(context.get());
    return {context->output, context->output + context->count};
  }

  // Of the innermost frame.
  std::string NameIn(std::span<const std::uint64_t> output) const {
    const auto code = ReadCodeObject(layout, *this, RawFrame::Take(output));
    return code ? code->file + ":" + code->name : "gone";
  }

  PythonLayout layout;

 private:
  std::string bytes_ = std::string(kEnd - kStart, '\0');
};

}  // namespace pilotlight::python
