#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "runtimes/v8/layout.h"
#include "runtimes/v8/raw_frame.h"

namespace pilotlight::v8 {

constexpr std::uint64_t Small(std::uint64_t number) { return number << 32; }

// As Node 22's.
inline Layout TestLayout() {
  return {.reader = {.closure_shared = 32, .shared_script = 32, .shared_ids = 52},
          .type = {205, 2066, 206, 154, 210, 207, 264, 272, 167, 274, 0, 186, 212},
          .shared_name = 16,
          .bytecode_positions = 24,
          .bytecode_data = 64,
          .code = {32, 8, 16, 48, 52, 10},
          .deoptimization_index = {2, 6, 7},
          .scope = {.function_type = 2}};
}

// A heap with an optimised function `outer`, which has inlined `inner` in its second half.
class FakeProcess final : public ProcessMemory {
 public:
  static constexpr std::uint64_t kBase = 0x100000;

  FakeProcess() {
    words.assign({kBase + 1, std::uint64_t{layout.type.map} << 32});
    const std::uint64_t source =
        String("function outer() {\n  inner();\n}\nfunction inner() {\n  work;\n}");
    const std::uint64_t name = Add(41, {Small(7), String("/a/"), String("b.js")});
    const std::uint64_t script = Add(layout.type.script, {source, name, 0, 0, 0, 0, 0, Small(1)});
    outer = Function("outer", 14, script, 1);
    const FunctionId inner = Function("inner", 46, script, 2);

    const std::array<std::uint64_t, 2> inlining{Position(21), 0};
    const std::uint64_t inlinings =
        Array(layout.type.byte_array, {reinterpret_cast<const char*>(inlining.data()), 16});
    const std::uint64_t literals = Add(247, {Small(1), inner.shared | 2});
    const std::uint64_t data =
        Add(211, {Small(11), 0, Small(1), literals, 0, 0, 0, outer.shared, inlinings});
    // At 0, character 14. At 32, character 53 of the first inlining.
    const std::uint64_t table = Array(layout.type.byte_array, "\x02\x3c\x40\x9c\x81\x80\x80\x10");
    const std::uint64_t stream_map = Map(layout.type.instruction_stream);
    const std::uint64_t code = Add(layout.type.code, {data, table, 0, 0, 0, Small(64) | 12});
    words.resize(words.size() / 8 * 8 + 12);
    words.insert(words.end(), {stream_map, code, 0, 0});
    code_start = kBase + 8 * words.size();
    Field(code, 40) = code_start;
    words.resize(words.size() + 16, 0x9090909090909090);
  }

  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override {
    const std::string_view all(reinterpret_cast<const char*>(words.data()), 8 * words.size());
    return address - kBase < all.size() ? all.copy(to.data(), to.size(), address - kBase) : 0;
  }

  std::uint64_t& Field(std::uint64_t object, std::size_t offset) {
    return words.at((object - 1 + offset - kBase) / 8);
  }

  RawFrame RawFrameAt(std::uint64_t offset) const {
    const auto code =
        Read<V8CodeBytes>(code_start + offset - kV8CodeBefore).value_or(V8CodeBytes{});
    return {kV8Compiled, code_start + offset, outer, V8CodeHash(&code)};
  }

  Layout layout = TestLayout();
  std::vector<std::uint64_t> words;
  FunctionId outer;
  std::uint64_t code_start = 0;

 private:
  static std::uint64_t Position(std::uint64_t character) { return (character + 1) << 1; }

  std::uint64_t Map(std::uint64_t type) {
    words.insert(words.end(), {kBase + 1, type << 32});
    return kBase + 8 * (words.size() - 2) + 1;
  }

  std::uint64_t Add(std::uint32_t type, std::vector<std::uint64_t> fields) {
    fields.insert(fields.begin(), Map(type));
    fields.resize(16);
    words.insert(words.end(), fields.begin(), fields.end());
    return kBase + 8 * (words.size() - 16) + 1;
  }

  std::uint64_t Array(std::uint32_t type, std::string_view bytes) {
    const std::uint64_t array = Add(type, {Small(bytes.size())});
    bytes.copy(reinterpret_cast<char*>(&Field(array, 16)), bytes.size());
    return array;
  }

  std::uint64_t String(std::string_view text) { return Array(8, text); }

  FunctionId Function(std::string_view name, int start, std::uint64_t script,
                      std::uint32_t number) {
    const std::uint64_t scope =
        Add(layout.type.scope_info, {Small(2 | 3 << 12), 0, 0, String(name), 0, Small(start)});
    return {Add(layout.type.shared, {0, scope, 0, script, 0, 0, number}), number};
  }
};

}  // namespace pilotlight::v8
