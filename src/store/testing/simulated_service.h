#pragma once

// A made-up Go service for benchmarks. It is shaped after a CPU profile of Concourse, whose 1,079
// samples have 900 stacks 23 frames deep, 11,000 call-tree nodes, 2,400 addresses and 1,500
// functions, and whose commonest stack has 17 samples.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "profile/batch.h"
#include "profile/translator.h"

namespace pilotlight::store {

class SimulatedService {
 public:
  static constexpr std::int64_t kTickNanos = 10'000'000;

  // Builds of one service have the same functions and stacks, at other addresses and lines.
  SimulatedService(int service, int build, std::size_t stacks = 5000) : random_(service) {
    const std::vector<std::vector<FrameId>> sites = MakeCallSites(stacks * 7 / 10, build);
    std::vector<std::size_t> callee(dictionary().frame_count());
    for (std::size_t& function : callee) function = Below(sites.size());
    while (dictionary().stack_count() <= stacks) {
      const Stack base = dictionary()[StackId(Below(dictionary().stack_count()))];
      const std::size_t depth = 6 + Below(18) + Below(18);
      const std::size_t shared = std::min(base.frames.size(), Below(depth) * 5 / 4);
      std::vector frames(base.frames.begin(), base.frames.begin() + shared);
      while (frames.size() < depth) {
        const auto& choices = sites[frames.empty() ? Below(8) : callee[Index(frames.back())]];
        frames.push_back(choices[Below(choices.size())]);
      }
      dictionary().AddStack({frames});
    }
    for (std::size_t rank = 1; rank <= stacks; ++rank) weights_.push_back(std::pow(rank, -0.6));
    std::ranges::shuffle(weights_, random_);
    pick_ = {weights_.begin(), weights_.end()};
    weights_ = pick_.probabilities();
    random_.seed(service * 1000 + build);
  }

  // With the stacks of a real profile, each as likely as it is there.
  SimulatedService(Batch real, int seed) : random_(seed) {
    weights_.resize(real.dictionary.stack_count() - 1);
    for (const Sample& sample : real.samples) {
      if (sample.type != 0 || sample.stack == StackId::kEmpty) continue;
      weights_[Index(sample.stack) - 1] += static_cast<double>(sample.value.sum);
    }
    pick_ = {weights_.begin(), weights_.end()};
    weights_ = pick_.probabilities();
    batch_.dictionary = std::move(real.dictionary);
  }

  Dictionary& dictionary() { return batch_.dictionary; }
  StackId DrawStack() { return StackId(pick_(random_) + 1); }
  std::size_t Below(std::size_t limit) { return random_() % limit; }

  // Fresh draws, summed by stack as in a pushed profile. Valid until the next call.
  Batch& Window(TimeRange range, int draws, std::initializer_list<LabelText> labels) {
    std::vector<std::uint32_t> counts(weights_.size() + 1);
    if (draws < 20'000) {
      for (int left = draws; left > 0; --left) ++counts[Index(DrawStack())];
    } else {
      for (std::size_t at = 0; at < weights_.size(); ++at) {
        const double mean = draws * weights_[at];
        counts[at + 1] = std::max(0L, std::lround(mean + std::sqrt(mean) * noise_(random_)));
      }
    }
    batch_.range = range;
    batch_.samples.clear();
    const LabelSetId label_set = dictionary().AddLabels(labels);
    for (std::uint32_t stack = 1; stack < counts.size(); ++stack) {
      if (counts[stack] == 0) continue;
      batch_.samples.push_back({range.from, range.length(), 0, StackId(stack), label_set,
                                Value::Ticks(counts[stack] * kTickNanos, counts[stack])});
    }
    return batch_;
  }

  // A copy with only the stacks that it uses, as a sender would make.
  static Batch Trimmed(const Batch& batch) {
    Batch copy{.range = batch.range, .types = batch.types, .samples = batch.samples};
    Translator translate(batch.dictionary, copy.dictionary);
    for (Sample& sample : copy.samples) {
      sample.stack = translate(sample.stack);
      sample.labels = translate(sample.labels);
    }
    return copy;
  }

 private:
  std::string Word() {
    std::string word;
    for (std::size_t left = 2 + Below(3); left > 0; --left) {
      word += {"bcdfglmnprst"[Below(12)], "aeiou"[Below(5)]};
    }
    return word;
  }

  // By function.
  std::vector<std::vector<FrameId>> MakeCallSites(std::size_t functions, int build) {
    std::mt19937_64 shifts(build);
    Dictionary& names = dictionary();
    const BinaryId binary = names.AddBinary(fmt::format("{:x}", shifts() ^ random_()), "/srv/app");
    std::vector<std::vector<FrameId>> sites(functions);
    std::string package;
    std::string file;
    std::uint64_t address = 0x400000;
    for (std::size_t at = 0; at < functions; ++at) {
      if (at % 16 == 0) package = fmt::format("example.com/{}/{}", Word(), Word());
      if (at % 4 == 0) file = fmt::format("/go/pkg/mod/{}/{}.go", package, Word());
      const auto start = static_cast<std::uint32_t>(Below(900) + shifts() % 4);
      Line line{names.AddString(fmt::format("{}.(*{}).{}", package, Word(), Word())),
                names.AddString(file), start, start};
      for (std::size_t left = 1 + Below(3); left > 0; --left) {
        line.line += Below(20);
        address += Below(2000) + shifts() % 64;
        sites[at].push_back(names.AddFrame({FrameKind::kNative, binary, address, 0, {&line, 1}}));
      }
    }
    return sites;
  }

  std::mt19937_64 random_;
  Batch batch_{.types = {*KnownType("cpu")}};
  std::vector<double> weights_;
  std::discrete_distribution<std::uint32_t> pick_;
  std::normal_distribution<> noise_;
};

}  // namespace pilotlight::store
