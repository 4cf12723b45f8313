#pragma once

#include <span>
#include <string>
#include <vector>

#include "profile/batch.h"
#include "profile/intern_table.h"
#include "profile/query.h"
#include "store/clickhouse/schema.h"

namespace pilotlight::store::clickhouse {

// Collects rows as samples. Their stacks mean nothing until Resolve.
class SampleReader {
 public:
  SampleReader(const Schema& schema, const ProfileType& type, const Query& query,
               Dictionary& dictionary)
      : schema_(schema),
        scale_(type.scale),
        context_{query.cancel, query.memory},
        dictionary_(dictionary) {}

  // Their columns are those of SelectSamples.
  Result<> Select(std::span<const std::string> statements);
  // Looks among the stacks that were filed from `first_day` on. False if one is lost.
  Result<bool> Resolve(std::uint32_t first_day);

  std::vector<Sample> samples;

 private:
  Sample ReadSample(ByteReader& in);

  const Schema& schema_;
  int scale_;
  ReadContext context_;
  MemoryReservation memory_{context_.memory};
  Dictionary& dictionary_;
  InternTable<Hash128> hashes_;
  bool rescaled_ = false;
};

}  // namespace pilotlight::store::clickhouse
