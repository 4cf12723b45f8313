#include "formats/protobuf/whole_values.h"

#include "formats/decimal.h"
#include "profile/profile_builder.h"

namespace pilotlight {

Result<WholeValues> WholeValues::Of(const Profile& profile) {
  WholeValues whole{.unit = profile.type.unit};
  Int128 factor = 1;
  Int128 divisor = PowerOfTen(profile.type.scale);
  if (const auto nanos = NanosPerUnit(whole.unit); nanos && divisor != 1) {
    whole.unit = "nanoseconds";
    factor = std::max<Int128>(*nanos / divisor, 1);
    divisor = std::max<Int128>(divisor / *nanos, 1);
  }

  Int128 carried = 0;
  Int128 total = 0;
  bool rounded = false;
  for (const Profile::Row& row : profile.rows) {
    carried += row.value.sum * factor;
    const Int128 sum = (carried + (carried < 0 ? -divisor : divisor) / 2) / divisor;
    carried -= sum * divisor;
    rounded |= carried != 0;
    total += sum;
    if (std::max(sum, total) > INT64_MAX || std::min(sum, total) < INT64_MIN) {
      return Fail(ErrorCode::kTooLarge,
                  "the total does not fit in this format's 64 bits; narrow the time range, or "
                  "export folded text");
    }
    whole.sums.push_back(static_cast<std::int64_t>(sum));
  }
  if (rounded)
    whole.notes.emplace_back("this format holds whole numbers, so fractions were rounded");

  const Value all = profile.Total();
  whole.with_counts = all.has_counts() && profile.type.name != "samples";
  if (whole.with_counts && all.count != 0) {
    whole.period = static_cast<std::int64_t>((total + all.count / 2) / all.count);
  }
  return whole;
}

}  // namespace pilotlight
