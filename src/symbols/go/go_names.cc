#include "symbols/go/go_names.h"

#include <map>

namespace pilotlight::symbols {
namespace {

class BodyReader {
 public:
  BodyReader(const GoTable& table, const GoFunction& function, NameIndexBuilder& index)
      : table_(table),
        function_(function),
        index_(index),
        files_(table.Runs(function.files, function.range.start)),
        lines_(table.Runs(function.lines, function.range.start)),
        calls_(table.Runs(function.inlined_calls, function.range.start)) {}

  FunctionBody Read() && {
    body_.scopes.push_back({index_.AddText(function_.name), function_.start_line});
    for (std::uint64_t address = function_.range.start; address < function_.range.end;) {
      body_.rows.push_back(RowAt(address));
      std::uint64_t next = function_.range.end;
      for (const std::vector<GoRun>* runs : {&files_, &lines_, &calls_}) {
        if (const GoRun* run = FindContaining(*runs, address)) next = std::min(next, run->end);
      }
      address = next;
    }
    return std::move(body_);
  }

 private:
  static std::int32_t ValueIn(const std::vector<GoRun>& runs, std::uint64_t address) {
    const GoRun* run = FindContaining(runs, address);
    return run == nullptr ? -1 : run->value;
  }

  FunctionBody::Row RowAt(std::uint64_t address) {
    const auto [file, is_new] = file_texts_.try_emplace(ValueIn(files_, address));
    if (is_new) file->second = index_.AddText(table_.FileName(function_, file->first));
    return {address, ScopeOf(ValueIn(calls_, address)), file->second,
            static_cast<std::uint32_t>(std::max(ValueIn(lines_, address), 0))};
  }

  std::uint32_t ScopeOf(std::int32_t number) {
    // Entered as zero first, so that a damaged tree that loops ends in the function itself.
    const auto [scope, is_new] = scopes_.try_emplace(number, 0);
    if (const auto call = is_new ? table_.InlinedCall(function_, number) : std::nullopt) {
      const FunctionBody::Row site = RowAt(call->call_address);
      scope->second = body_.scopes.size();
      body_.scopes.emplace_back(index_.AddText(call->name), call->start_line, site.scope, site.file,
                                site.line);
    }
    return scope->second;
  }

  const GoTable& table_;
  const GoFunction& function_;
  NameIndexBuilder& index_;
  std::vector<GoRun> files_;
  std::vector<GoRun> lines_;
  std::vector<GoRun> calls_;
  std::map<std::int32_t, TextRef> file_texts_;
  std::map<std::int32_t, std::uint32_t> scopes_;
  FunctionBody body_;
};

}  // namespace

std::vector<AddressRange> AddGoNames(const GoTable& table, AddressRange piece,
                                     NameIndexBuilder& index) {
  std::vector<AddressRange> named;
  for (std::size_t number = 0; number < table.size(); ++number) {
    const GoFunction function = table.FunctionAt(number);
    if (function.range.empty() || function.name.empty()) continue;
    named.push_back(function.range);
    if (!function.range.Overlaps(piece)) continue;
    index.AddFunction({&function.range, 1}, BodyReader(table, function, index).Read());
  }
  return named;
}

}  // namespace pilotlight::symbols
