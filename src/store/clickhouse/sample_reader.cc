#include "store/clickhouse/sample_reader.h"

#include "store/clickhouse/dictionary.h"

namespace pilotlight::store::clickhouse {

Result<> SampleReader::Select(std::span<const std::string> statements) {
  for (const std::string& sql : statements) {
    Result<> charged;
    const Result<> selected = schema_.connection().Select(sql, context_, [&](ByteReader& in) {
      samples.push_back(ReadSample(in));
      if (samples.size() % 4096 != 0) return;
      charged = memory_.GrowTo(2 * samples.size() * sizeof(Sample) + dictionary_.MemoryBytes());
      if (!charged) in.Invalidate();
    });
    RETURN_IF_ERROR(charged);
    RETURN_IF_ERROR(selected);
  }
  return {};
}

Result<bool> SampleReader::Resolve(std::uint32_t first_day) {
  if (rescaled_) return Fail(ErrorCode::kUnavailable, "a type changed during the query; try again");
  std::vector<Hash128> hashes(hashes_.size());
  for (std::uint32_t at = 0; at < hashes.size(); ++at) hashes[at] = hashes_[at];
  ASSIGN_OR_RETURN(const FetchedStacks stacks,
                   FetchStacks(schema_, hashes, first_day, context_, dictionary_));
  for (Sample& sample : samples) sample.stack = stacks.ids[Index(sample.stack)];
  return !stacks.incomplete;
}

Sample SampleReader::ReadSample(ByteReader& in) {
  Sample sample{ReadTime(in), Duration(in.Fixed<std::int64_t>())};
  const int scale = in.Fixed<std::uint8_t>();
  rescaled_ = rescaled_ || scale > scale_;
  std::vector<LabelText> labels;
  ReadArray(in, [&] { labels.push_back({in.String()}); });
  if (in.Varint() != labels.size()) in.Invalidate();
  for (LabelText& label : labels) label.value = in.String();
  sample.labels = dictionary_.AddLabels(labels);
  const auto hash = in.Fixed<Hash128>();
  sample.stack = StackId{
      hashes_.Intern(hash.low, [&](Hash128 known) { return known == hash; }, [&] { return hash; })};
  Uint128 sum = 0;
  for (const int shift : {0, 32, 64, 96}) sum += Uint128{in.Fixed<std::uint64_t>()} << shift;
  const Value value{static_cast<Int128>(sum), in.Fixed<std::uint64_t>(), in.Fixed<double>()};
  sample.value = value.Times(PowerOfTen(scale_ - scale));
  return sample;
}

}  // namespace pilotlight::store::clickhouse
