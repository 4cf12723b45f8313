#pragma once

#include "analysis/diff/diff.h"
#include "reports/diff/tally.h"

namespace pilotlight {

// What a comparison's base has in place of the new side's parameters.
struct BaseParameters {
  SelectionParameters given;
  bool deploy = false;
  // Further runs of each side.
  std::vector<std::string> extra_files;
  std::vector<std::string> base_extra_files;

  void Declare(Flags& flags);
};

// The new side and the base, from one request.
struct Comparison {
  using Side = std::vector<ReportContext::Input>;  // Its runs; never empty.

  Side next;
  Side base;
  std::string note;  // Which deploy it is.

  // Without base parameters, a source with the types `before` and `after` is a comparison in
  // itself.
  static Result<Comparison> Open(const ReportContext::Input& next, SelectionParameters parameters,
                                 const BaseParameters& base, ReportContext& context);
  Result<Diff> Compute(DiffOptions options) const;
};

std::unexpected<Error> NothingToCompare();
void DeclareScale(Flags& flags, Scale& scale);

class DiffReport final : public ReportOf<Diff> {
 public:
  About about() const override {
    return {"diff", "Show what changed beyond noise, and gate on it"};
  }
  void Describe(FieldVisitor& fields) override;
  void Print(Terminal& terminal, std::string_view source) const override;

  // In place of Run, for sides that were read from several sources.
  Result<> Compare(std::span<const DiffRun> base, std::span<const DiffRun> next);
  std::optional<double> fail_above() const { return fail_above_; }

 private:
  void DeclareOptions(Flags& flags) override;
  Result<Diff> Compute(const Input& input, ReportContext& context) override;

  BaseParameters base_;
  DiffOptions options_;
  std::optional<double> fail_above_;
  std::size_t limit_ = 0;
};

}  // namespace pilotlight
