#include "runtimes/hotspot/methods.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "runtimes/runtime.h"

namespace pilotlight::hotspot {
namespace {

constexpr std::size_t kBudget = 2 << 20;
constexpr std::size_t kMaxBytes = 4 * kBudget;  // Whatever one stack asks for.
constexpr std::uint16_t kHasLineTable = 1;      // Among a ConstMethod's flags.
constexpr std::uint64_t kUsualConstMethod = 512;
constexpr std::uint64_t kUsualSymbol = 128;
constexpr std::uint64_t kLongestSymbol = 1024;

// A class file names its source without a folder, but by convention that is the package's.
std::string SourcePath(std::string_view class_name, std::string_view file) {
  if (file.empty()) return {};
  return fmt::format("{}{}", class_name.substr(0, class_name.rfind('/') + 1), file);
}

}  // namespace

std::string ClassName(std::string_view internal_name) {
  std::string name(internal_name.substr(0, internal_name.rfind("+0x")));
  std::ranges::replace(name, '/', '.');
  return name;
}

LineText Method::Describe(std::optional<std::uint32_t> bytecode_index) const {
  return {name, file, bytecode_index ? lines.LineAt(*bytecode_index) : 0, lines.LineAt(0)};
}

std::shared_ptr<Method> Methods::Find(std::uint64_t address) {
  const auto known = methods_.find(address);
  if (known != methods_.end() && !known->second->is_stale) {
    validator_.Use(known->second);
    return known->second;
  }
  std::shared_ptr<Method> method = bytes_ <= kMaxBytes ? Read(address) : nullptr;
  if (!method) return nullptr;
  method->lasts_as_its_class = true;
  validator_.Admit(*method, known == methods_.end() ? Instant{} : known->second->validated);
  method->bytes = 2 * sizeof(Method) + method->name.size() + method->file.size() +
                  method->lines.bytes() + method->checksums.capacity() * sizeof(Checksum);
  bytes_ += method->bytes;
  return methods_[address] = std::move(method);
}

std::shared_ptr<const ManagedFrame> Methods::FrameOf(Method& method,
                                                     std::optional<std::uint32_t> bytecode_index) {
  const std::uint32_t line = bytecode_index ? method.lines.LineAt(*bytecode_index) : 0;
  const auto line_of = [](const auto& frame) { return frame->lines.front().line; };
  const auto place = std::ranges::lower_bound(method.frames, line, {}, line_of);
  if (place != method.frames.end() && line_of(*place) == line) return *place;
  auto frame =
      std::make_shared<ManagedFrame>(kJavaLibrary, std::vector{method.Describe(bytecode_index)});
  method.bytes += BytesOf(*frame);
  bytes_ += BytesOf(*frame);
  return *method.frames.insert(place, std::move(frame));
}

void Methods::Trim() { hotspot::Trim(methods_, bytes_, kBudget); }
void Methods::Clear() { hotspot::Trim(methods_, bytes_, 0); }

std::shared_ptr<Method> Methods::Read(std::uint64_t address) const {
  if (address == 0 || address % 8 != 0) return nullptr;
  const auto& fields = layout_.const_method;
  const StructCopy pointer(memory_, address + layout_.method.const_method, 8);
  StructCopy record(memory_, pointer.At(0), kUsualConstMethod);
  const std::uint64_t size = 8ULL * record.At<std::uint32_t>(fields.words);
  auto method = std::make_shared<Method>();
  method->bytecodes = record.address() + fields.size;
  method->bytecode_size = record.At<std::uint16_t>(fields.code_size);
  const std::uint64_t line_table = fields.size + method->bytecode_size;
  if (size < line_table) return nullptr;
  // A ConstMethod lies just before its Method, so in this order one read validates both.
  method->checksums = {
      Checksum::Of(record, fields.constants, fields.name_index + 2 - fields.constants),
      Checksum::Of(pointer, 0, 8)};
  if (!ReadNames(record, *method)) return nullptr;

  if ((record.At<std::uint16_t>(fields.flags) & kHasLineTable) != 0) {
    if (size > record.size()) record = {memory_, record.address(), size};
    method->lines =
        LineTable({record.Slice(line_table, size - line_table), layout_.excludes_zero_byte()});
  }
  return method;
}

bool Methods::ReadNames(const StructCopy& const_method, Method& method) const {
  const StructCopy pool(memory_, const_method.At(layout_.const_method.constants),
                        layout_.pool.size);
  method.checksums.push_back(Checksum::Of(pool, layout_.pool.holder, 8));
  const auto constant = [&](std::uint16_t index) {
    return pool.address() + layout_.pool.size + 8 * index;
  };
  std::vector addresses{pool.At(layout_.pool.holder) + layout_.klass.name,
                        constant(const_method.At<std::uint16_t>(layout_.const_method.name_index))};
  if (const auto file = pool.At<std::uint16_t>(layout_.pool.source_file_index); file != 0) {
    addresses.push_back(constant(file));
  }
  for (std::size_t next = 0;
       const StructCopy& pointer : StructCopy::Several(memory_, addresses, 8)) {
    method.checksums.push_back(Checksum::Of(pointer, 0, 8));
    addresses[next++] = pointer.At(0);
  }
  std::array<std::string, 3> texts;
  for (std::size_t next = 0;
       StructCopy & symbol : StructCopy::Several(memory_, addresses, kUsualSymbol)) {
    texts.at(next++) = TextOf(std::move(symbol), method);
  }
  const auto& [holder, name, file] = texts;
  method.name = ClassName(holder) + '.' + name;
  method.file = SourcePath(holder, file);
  return !holder.empty() && !name.empty();
}

// Empty if it does not look like a name.
std::string Methods::TextOf(StructCopy symbol, Method& method) const {
  const auto& fields = layout_.symbol;
  const std::uint64_t whole = symbol.At<std::uint16_t>(fields.length);
  const std::uint64_t length = std::min(whole, kLongestSymbol);
  if (fields.body + length > symbol.size())
    symbol = {memory_, symbol.address(), fields.body + length};
  const std::string_view text = symbol.Slice(fields.body, length);
  // Java's own form of UTF-8 never has a zero byte.
  if (text.size() != length || text.contains('\0')) return {};
  method.checksums.push_back(
      Checksum::Of(symbol, fields.length, fields.body + length - fields.length));
  return RepairUtf8(text);
}

}  // namespace pilotlight::hotspot
