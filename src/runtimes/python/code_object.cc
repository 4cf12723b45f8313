#include "runtimes/python/code_object.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/utf8.h"
#include "runtimes/python/fingerprint.h"

namespace pilotlight::python {
namespace {

constexpr std::uint64_t kLongestText = 1024;  // In characters; the rest is left off.

struct Text {
  std::string utf8;
  std::uint64_t digest = 0;
};

// Past `at_least` bytes, as much as there is.
std::optional<PyView> View(const ProcessMemory& memory, std::uint64_t address,
                           std::size_t at_least) {
  PyView view{};
  const std::size_t read = memory.ReadSome(address, {reinterpret_cast<char*>(&view), sizeof view});
  return read >= at_least ? std::optional(view) : std::nullopt;
}

std::optional<Text> ReadText(const PythonLayout& layout, const ProcessMemory& memory,
                             std::uint64_t address) {
  address += layout.header_growth;
  const std::optional<PyView> view = View(memory, address, layout.ascii_header);
  if (!view) return std::nullopt;
  const auto [start, end, width] = PyShapeOf(&layout, &*view);
  if (start == 0 || (width != 1 && width != 2 && width != 4)) return std::nullopt;
  const std::uint64_t size = std::min(end - start, kLongestText * width);
  const std::optional<std::string> characters =
      end <= sizeof *view ? std::string(reinterpret_cast<const char*>(&*view) + start, size)
                          : memory.Bytes(address + start, size);
  if (!characters) return std::nullopt;
  std::string utf8;
  for (std::size_t offset = 0; offset < size; offset += width) {
    std::uint32_t point = 0;
    std::memcpy(&point, characters->data() + offset, width);
    AppendUtf8(utf8, point);
  }
  return Text{std::move(utf8), PyTextDigest(&layout, &*view)};
}

// A freed object's count is zero, or has made way for the allocator's pointer to the next free
// block. The top 16 bits are flags in 3.14. Free-threaded builds do not count these objects.
bool IsAlive(const PythonLayout& layout, const PyView& object) {
  if (layout.header_growth != 0) return true;
  const std::uint64_t count = object.words[0] << 16 >> 16;
  return count != 0 && count <= UINT32_MAX;
}

// By the name, since an executable may have its own copy of the library's PyCode_Type.
bool IsCode(const PythonLayout& layout, const PyView& object, const ProcessMemory& memory) {
  const std::uint64_t type_name = 24 + layout.header_growth;
  const auto name = memory.Read<std::uint64_t>(PyWordAt(&object, kPyObjectType) + type_name);
  return name && memory.CString(*name, 4) == "code";
}

// One that is too large to read just gives no lines.
LineTable ReadLines(const PythonLayout& layout, const ProcessMemory& memory, std::uint64_t address,
                    std::uint32_t first_line) {
  address += layout.header_growth;
  const auto size = memory.Read<std::uint64_t>(address + kPyObjectLength);
  const auto bytes = size ? memory.Bytes(address + kPyBytesData, *size) : std::nullopt;
  return bytes ? LineTable::Decode(layout.minor, *bytes, first_line) : LineTable();
}

std::optional<CodeObject> ReadLiveCode(const PythonLayout& layout, const ProcessMemory& memory,
                                       std::uint64_t address, std::uint64_t fingerprint) {
  const std::optional<PyView> code = View(memory, address, kPyCodeViewBytes);
  if (!code || !IsAlive(layout, *code) || !IsCode(layout, *code, memory)) return std::nullopt;
  const auto field = [&](std::uint64_t offset) { return PyWordAt(&*code, offset); };
  std::optional<Text> name = ReadText(layout, memory, field(layout.code_name));
  std::optional<Text> file = ReadText(layout, memory, field(layout.code_file));
  if (!name || !file) return std::nullopt;
  const std::uint64_t digest = PyCodeDigest(&layout, &*code);
  const std::uint64_t found = PyNeedsTexts(&layout, &*code)
                                  ? PyFingerprint(digest, name->digest, file->digest)
                                  : PyFingerprint(digest, 0, 0);
  if (found != fingerprint) return std::nullopt;
  const auto first_line = static_cast<std::uint32_t>(PyFieldAt(&*code, layout.code_first_line));
  LineTable lines = ReadLines(layout, memory, field(layout.code_lines), first_line);

  // What it points to was its own only if it has outlived our reading.
  const std::optional<PyView> after = View(memory, address, kPyCodeViewBytes);
  if (!after || !IsAlive(layout, *after) || PyCodeDigest(&layout, &*after) != digest)
    return std::nullopt;
  // From 3.13 on, one of these lies under each specialised call of a constructor.
  const bool is_shim = name->utf8 == "__init__" && file->utf8 == "__init__";
  return CodeObject{std::move(name->utf8), std::move(file->utf8), first_line, std::move(lines),
                    is_shim};
}

std::optional<CodeObject> ReadFreedBody(const PythonLayout& layout, const ProcessMemory& memory,
                                        const PythonBody& body, std::uint64_t fingerprint) {
  std::optional<Text> name = ReadText(layout, memory, body.name);
  if (!name || PyFingerprint(body.code_digest, name->digest, body.file_digest) != fingerprint) {
    return std::nullopt;
  }
  // The file's name goes too, unless the module has defined a function.
  std::optional<Text> file = ReadText(layout, memory, body.file);
  if (!file || file->digest != body.file_digest) return CodeObject{std::move(name->utf8)};
  return CodeObject{std::move(name->utf8), std::move(file->utf8),
                    static_cast<std::uint32_t>(body.first_line)};
}

}  // namespace

RawFrame RawFrame::Take(std::span<const std::uint64_t>& output) {
  const auto next = [&output]() -> std::uint64_t {
    return output.empty() ? 0 : std::exchange(output, output.subspan(1)).front();
  };
  const std::uint64_t first = next();
  RawFrame frame{.code = first & ~std::uint64_t{kPythonFlags},
                 .is_entry = (first & kPythonEntry) != 0};
  if (frame.code == 0) return frame;
  const std::uint64_t second = next();
  frame.fingerprint = second >> kPythonOffsetBits;
  frame.offset = second & kPythonOffsetMask;
  if ((first & kPythonBody) != 0) frame.body = {next(), next(), next(), next(), next()};
  return frame;
}

std::optional<CodeObject> ReadCodeObject(const PythonLayout& layout, const ProcessMemory& memory,
                                         const RawFrame& frame) {
  std::optional<CodeObject> code = ReadLiveCode(layout, memory, frame.code, frame.fingerprint);
  if (!code && frame.body) return ReadFreedBody(layout, memory, *frame.body, frame.fingerprint);
  return code;
}

std::uint64_t FingerprintOf(const PythonLayout& layout, const ProcessMemory& memory,
                            const PyView& code) {
  const auto digest = [&](std::uint64_t offset) -> std::uint64_t {
    if (!PyNeedsTexts(&layout, &code)) return 0;
    const std::optional<PyView> text = View(memory, PyWordAt(&code, offset), layout.ascii_header);
    return text ? PyTextDigest(&layout, &*text) : 0;
  };
  return PyFingerprint(PyCodeDigest(&layout, &code), digest(layout.code_name),
                       digest(layout.code_file));
}

std::string ReadString(const PythonLayout& layout, const ProcessMemory& memory,
                       std::uint64_t address) {
  return ReadText(layout, memory, address).value_or(Text{}).utf8;
}

}  // namespace pilotlight::python
