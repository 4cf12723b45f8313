#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/grouping.h"
#include "analysis/statistics/noise.h"
#include "profile/own_code.h"
#include "profile/profile.h"

namespace pilotlight {

// The name of the row for samples that lack the label by which they are grouped.
inline constexpr std::string_view kNoLabelValue = "[none]";

// A profile summed by function, or by another grouping, and within that by block. Blocks are the
// parts whose scatter shows how bursty the data is: stretches of time, or failing those, hosts.
struct Tally {
  struct Amount {
    Value value;
    std::vector<double> by_block;  // Empty if there are no samples.
  };
  struct Entry {
    std::string name;
    std::string function;  // Of a line.
    FrameKind kind = FrameKind::kNamed;
    std::string nameless_in;  // For code without a name, its binary's file id.
    Amount self;
    Amount total;
  };

  ProfileType type;
  TimeRange range = TimeRange::None();
  bool blocks_are_times = false;
  Amount all;
  std::deque<Entry> entries;  // A fleet has too many to copy as they grow.

  // The variance of `part - share × all` that the blocks show. By default two are too few:
  // two hosts that differ may just have different jobs.
  Noise ShareScatter(const Amount& part, std::size_t min_blocks = 3) const;
};

// Sums a profile that may come in parts. A gauge must have no time blocks.
class Tallier {
 public:
  explicit Tallier(Grouping by, OwnCode own = {}) : by_(std::move(by)), own_(std::move(own)) {}
  Tallier(Tallier&&) noexcept = default;
  Tallier& operator=(Tallier&&) noexcept = default;

  // Adds `rows`, which refer to the profile's dictionary.
  void Add(const Profile& profile, std::span<const Profile::Row> rows);
  Tally Finish() &&;

 private:
  class Part;

  Grouping by_;
  OwnCode own_;
  Tally tally_;
  // The keys are the entries' own names.
  boost::unordered_flat_map<std::string_view, std::uint32_t, std::hash<std::string_view>>
      entry_of_name_;
  // Blocks are numbered as they turn up.
  std::map<Time, std::uint32_t> block_of_time_;
  std::map<std::string, std::uint32_t, std::less<>> block_of_host_;
};

Tally TallyRows(const Profile& profile, std::span<const Profile::Row> rows, const Grouping& by,
                const OwnCode& own = {});

}  // namespace pilotlight
