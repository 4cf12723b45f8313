#pragma once

#include "reports/report.h"

namespace pilotlight {

// The native frames of one binary that a source holds.
struct StoredFrames {
  struct Address {
    std::uint64_t address = 0;
    bool lacks_name = false;  // In some sample.
    bool has_lines = false;   // Likewise.
  };

  std::string build_id;
  std::string path;
  std::vector<Address> addresses;  // Ascending.
};

class FramesReport final : public ReportOf<std::vector<StoredFrames>> {
 public:
  About about() const override {
    return {"frames", "List the native frames of every type, for `symbols add` to name"};
  }
  void Describe(FieldVisitor& fields) override;

 private:
  Result<std::vector<StoredFrames>> Compute(const Input& input, ReportContext& context) override;
};

}  // namespace pilotlight
