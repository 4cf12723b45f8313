#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

// The readers take their memory from this file instead of from a process.
#define ReadProcess ReadTestMemory
#include "runtimes/go/reader.h"

namespace {

using Memory = std::array<__u64, 256>;  // From address zero.

}  // namespace

int ReadTestMemory(ReaderContext* context, void* to, __u32 size, __u64 address) {
  if (address > sizeof(Memory) || size > sizeof(Memory) - address) return 0;
  std::memcpy(to, static_cast<const char*>(context->source) + address, size);
  return 1;
}

namespace {

class GoReader : public testing::Test {
 protected:
  std::vector<__u64> Read() {
    std::memcpy(context_->layout, &layout_, sizeof layout_);
    context_->source = memory_.data();
    context_->count = 0;
    ReadGoLabels(context_.get());
    return {context_->output, context_->output + context_->count};
  }
  void Put(std::size_t address, std::initializer_list<__u64> words) {
    std::ranges::copy(words, &memory_.at(address / 8));
  }
  // A system goroutine at 64, whose thread at 128 works for the goroutine at 192.
  void PutGoroutine() {
    Put(64 + kGoThreadOfGoroutine, {128});
    Put(128 + layout_.current_goroutine, {192});
    Put(192 + kGoThreadOfGoroutine, {128});
    Put(192 + layout_.labels, {256});
    context_->thread.registers[kRegisterGoroutine] = 64;
    context_->thread.pc = layout_.code_start;
  }

  Memory memory_{};
  GoLayout layout_{.code_start = 0x1000, .code_size = 16, .current_goroutine = 8, .labels = 8};
  std::unique_ptr<ReaderContext> context_ = std::make_unique<ReaderContext>();
};

TEST_F(GoReader, TrustsTheRegisterOnlyInGoCode) {
  PutGoroutine();
  Put(256, {288, 1, 1, 0, 320, 1, 0x9000, 3, 'k'});
  EXPECT_EQ(Read(), (std::vector<__u64>{1, 'k', 3 | kGoTextElsewhere, 0x9000}));
  context_->thread.pc = layout_.code_start + layout_.code_size;
  EXPECT_TRUE(Read().empty());
}

TEST_F(GoReader, FindsEachLabelOfAGrowingMapOnce) {
  constexpr __u64 kBuckets = 512;
  constexpr __u64 kOld = kBuckets + 2 * sizeof(GoBucket);
  constexpr __u64 kMoved = 2;
  layout_.labels_are_map = 1;
  PutGoroutine();
  Put(256, {264, 2, 1 << 8, kBuckets, kOld, 'a', 'b'});
  Put(kBuckets, {kGoMinFullHash, 296, 1});
  Put(kOld, {kMoved | kGoMinFullHash << 8, 296, 1, 304, 1});
  EXPECT_EQ(Read(), (std::vector<__u64>{1, 'a', 0, 1, 'b', 0}));
}

TEST_F(GoReader, StaysWithinItsBoundsOnGarbage) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 3000; ++round) {
    for (__u64& word : memory_) word = random() % 8 == 0 ? random() : random() % 200 * 8;
    layout_.labels_are_map = round % 2;
    PutGoroutine();
    EXPECT_LE(Read().size(), 2 * kMaxGoLabels * (1 + kLongestGoText / 8));
  }
}

}  // namespace
