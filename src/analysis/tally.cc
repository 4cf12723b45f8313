#include "analysis/tally.h"

#include <algorithm>
#include <numeric>

#include "analysis/routines.h"
#include "base/hash.h"
#include "base/text.h"
#include "profile/labels.h"
#include "profile/stack_reader.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxBlocks = 48;
constexpr std::size_t kMinTimeBlocks = 4;

// As much of a call as decides its entry.
struct Place {
  std::uint32_t function = 0;
  BinaryId binary{};
  StringId file{};
  std::uint32_t line = 0;

  bool operator==(const Place&) const = default;
  friend std::size_t hash_value(const Place& place) {
    return MixHash(MixHash(0, std::uint64_t{place.function} << 32 | place.line),
                   std::uint64_t{Index(place.file)} << 32 | Index(place.binary));
  }
};

// Every wait ends in the same few lines of the kernel.
bool GoesByCaller(Grouping::Kind kind, const ProfileType& type) {
  constexpr std::array<std::string_view, 6> kWaits{"offcpu", "runqueue",   "wall",
                                                   "lock",   "lock_blame", "disk"};
  const bool by_source = kind == Grouping::Kind::kLine || kind == Grouping::Kind::kFile;
  return kind == Grouping::Kind::kCaller ||
         (by_source && std::ranges::count(kWaits, type.name) != 0);
}

}  // namespace

// Adds the rows of one dictionary.
class Tallier::Part {
 public:
  Part(Tallier& whole, const Profile& profile, std::span<const Profile::Row> rows)
      : whole_(whole),
        rows_(rows),
        dictionary_(profile.dictionary),
        by_time_(profile.step != 0ns),
        by_caller_(GoesByCaller(by_.kind, profile.type)),
        last_visit_(tally_.entries.size()) {}

  void Add() {
    NumberBlocks();
    // Rows that differ only in their block follow each other, so each stack is read once.
    std::vector<std::pair<std::uint64_t, std::uint32_t>> order;
    order.reserve(rows_.size());
    for (const Profile::Row& row : rows_)
      order.emplace_back(std::uint64_t{Index(row.stack)} << 32 | Index(row.labels), order.size());
    std::ranges::stable_sort(order, {}, [](const auto& item) { return item.first; });
    std::vector<std::pair<std::uint32_t, double>> by_block;
    for (auto next = order.begin(); next != order.end();) {
      FindEntries(rows_[next->second]);
      Value value;
      by_block.clear();
      for (const std::uint64_t key = next->first; next != order.end() && next->first == key;
           ++next) {
        const Value& of_row = rows_[next->second].value;
        value += of_row;
        by_block.emplace_back(block_of_row_[next->second], static_cast<double>(of_row.sum));
      }
      const auto add = [&](Tally::Amount& amount) {
        amount.value += value;
        if (amount.by_block.size() < block_count_) amount.by_block.resize(block_count_);
        for (const auto& [block, sum] : by_block) amount.by_block[block] += sum;
      };
      add(tally_.all);
      add(tally_.entries[innermost_].self);
      for (const std::uint32_t entry : on_stack_) add(tally_.entries[entry].total);
    }
  }

 private:
  void NumberBlocks() {
    auto& times = whole_.block_of_time_;
    auto& hosts = whole_.block_of_host_;
    block_of_row_.reserve(rows_.size());
    for (const Profile::Row& row : rows_) {
      if (by_time_) {
        block_of_row_.push_back(times.try_emplace(row.block, times.size()).first->second);
        continue;
      }
      const std::string_view name = dictionary_.LabelValue(row.labels, labels::kHost);
      auto host = hosts.find(name);
      // A large fleet is dealt into groups, which bounds the memory per entry.
      if (host == hosts.end()) host = hosts.emplace(name, hosts.size() % kMaxBlocks).first;
      block_of_row_.push_back(host->second);
    }
    block_count_ = by_time_ ? times.size() : std::min(hosts.size(), kMaxBlocks);
  }

  void FindEntries(const Profile::Row& row) {
    on_stack_.clear();
    ++visit_;
    if (by_.kind == Grouping::Kind::kLabel) {
      const std::string_view value = dictionary_.LabelValue(row.labels, by_.label);
      Visit(EntryNamed(std::string(value.empty() ? kNoLabelValue : value), {}));
      return;
    }
    std::span<const Call> calls = reader_.Read(row.stack);
    if (whole_.own_.only) {
      calls = callers_.OwnFrames(calls);
    } else if (by_caller_) {
      calls = callers_.Strip(calls);
    }
    const bool of_functions =
        by_.kind == Grouping::Kind::kFunction || by_.kind == Grouping::Kind::kCaller;
    for (const Call& call : calls) {
      // "[cut: ...]" is in no file or library; it gets a row only if nothing else can.
      if (!of_functions && call.origin == Call::Origin::kStandIn && calls.size() > 1) continue;
      Visit(EntryOf(call, of_functions));
    }
  }

  void Visit(std::uint32_t entry) {
    innermost_ = entry;
    if (std::exchange(last_visit_[entry], visit_) != visit_) on_stack_.push_back(entry);
  }

  std::uint32_t EntryOf(const Call& call, bool of_functions) {
    if (call.origin == Call::Origin::kStandIn) return EntryNamed(std::string(call.name), call);
    const Place place = of_functions ? Place{call.function}
                                     : Place{call.function, call.binary, call.file, call.line};
    const auto [known, added] = entry_of_place_.try_emplace(place);
    if (added) known->second = EntryNamed(NameOf(call), call);
    return known->second;
  }

  std::uint32_t EntryNamed(std::string name, const Call& call) {
    auto& entry_of_name = whole_.entry_of_name_;
    if (const auto known = entry_of_name.find(name); known != entry_of_name.end())
      return known->second;
    Tally::Entry& entry = tally_.entries.emplace_back();
    entry.name = std::move(name);
    entry.kind = call.kind;
    if (by_.kind == Grouping::Kind::kLine) entry.function = call.name;
    if (call.origin == Call::Origin::kAddress && entry.name == call.name)
      entry.nameless_in = dictionary_[dictionary_[call.binary].file_id];
    last_visit_.push_back(0);
    return entry_of_name.emplace(entry.name, tally_.entries.size() - 1).first->second;
  }

  std::string NameOf(const Call& call) const {
    const std::string_view file = dictionary_[call.file];
    switch (by_.kind) {
      case Grouping::Kind::kLine:
        if (file.empty() || call.line == 0) break;
        return fmt::format("{}:{}", file, call.line);
      case Grouping::Kind::kFile: {
        if (!file.empty()) return std::string(file);
        const std::string_view library = LibraryOf(call);
        return library.starts_with('[') ? std::string(library) : fmt::format("[{}]", library);
      }
      case Grouping::Kind::kLibrary:
        return std::string(LibraryOf(call));
      default:
        break;
    }
    return std::string(call.name);
  }

  std::string_view LibraryOf(const Call& call) const {
    if (call.kind == FrameKind::kKernel) return "[kernel]";
    const std::string_view name = BaseName(dictionary_[dictionary_[call.binary].path]);
    if (!name.empty()) return name;
    return call.kind == FrameKind::kManaged ? "[interpreted or JIT]" : "[unknown]";
  }

  Tallier& whole_;
  Tally& tally_ = whole_.tally_;
  const Grouping& by_ = whole_.by_;
  std::span<const Profile::Row> rows_;
  const Dictionary& dictionary_;
  bool by_time_;
  bool by_caller_;
  StackReader reader_{dictionary_};
  CallerFinder callers_{dictionary_, whole_.own_};
  std::vector<std::uint32_t> block_of_row_;
  std::size_t block_count_ = 0;
  boost::unordered_flat_map<Place, std::uint32_t> entry_of_place_;
  // Of the current stack: each entry once, however deep the recursion.
  std::vector<std::uint32_t> on_stack_;
  std::uint32_t innermost_ = 0;
  std::uint32_t visit_ = 0;
  std::vector<std::uint32_t> last_visit_;  // By entry.
};

Noise Tally::ShareScatter(const Amount& part, std::size_t min_blocks) const {
  const double share = static_cast<double>(part.value.sum) / static_cast<double>(all.value.sum);
  std::vector<double> residuals = part.by_block;
  for (std::size_t block = 0; block < residuals.size(); ++block) {
    residuals[block] -= share * all.by_block[block];
  }
  if (residuals.size() < min_blocks) return {};
  return blocks_are_times ? ScatterOverTime(residuals) : ScatterBetween(residuals);
}

void Tallier::Add(const Profile& profile, std::span<const Profile::Row> rows) {
  tally_.type = profile.type;
  if (!profile.range.empty()) tally_.range = tally_.range.Hull(profile.range);
  Part(*this, profile, rows).Add();
}

Tally Tallier::Finish() && {
  entry_of_name_ = {};
  tally_.blocks_are_times = block_of_time_.size() >= kMinTimeBlocks;
  const auto put_in_order = [this](Tally::Amount& amount) {
    if (amount.by_block.empty()) return;
    std::vector<double> found = std::exchange(amount.by_block, {});
    found.resize(std::max(block_of_time_.size(), std::min(block_of_host_.size(), kMaxBlocks)));
    if (block_of_time_.empty()) {
      amount.by_block = std::move(found);
    } else if (tally_.blocks_are_times) {
      amount.by_block.reserve(found.size());
      for (const auto& [time, block] : block_of_time_) amount.by_block.push_back(found[block]);
    } else {
      amount.by_block = {std::reduce(found.begin(), found.end())};
    }
  };
  put_in_order(tally_.all);
  for (Tally::Entry& entry : tally_.entries) {
    put_in_order(entry.self);
    put_in_order(entry.total);
  }
  return std::move(tally_);
}

Tally TallyRows(const Profile& profile, std::span<const Profile::Row> rows, const Grouping& by,
                const OwnCode& own) {
  Tallier tallier(by, own);
  tallier.Add(profile, rows);
  return std::move(tallier).Finish();
}

}  // namespace pilotlight
