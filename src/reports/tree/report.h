#pragma once

#include "analysis/call_tree.h"
#include "reports/diff/report.h"

namespace pilotlight {

// What shapes the tree of `tree` and of `diff_tree`.
struct TreeParameters : TreeOptions {
  bool fold = false;

  TreeParameters() { max_nodes = 10'000; }
  void Declare(Flags& flags);
};

class TreeReport final : public ReportOf<CallTree> {
 public:
  About about() const override {
    return {"tree", "Give the largest nodes of a [call tree](api.md#call-trees)"};
  }
  void Describe(FieldVisitor& fields) override;

 private:
  void DeclareOptions(Flags& flags) override;
  Result<CallTree> Compute(const Input& input, ReportContext& context) override;

  TreeParameters tree_;
};

class DiffTreeReport final : public ReportOf<CallTree> {
 public:
  About about() const override {
    return {"diff_tree", "Give the call trees of both sides of a comparison, in one"};
  }
  void Describe(FieldVisitor& fields) override;

 private:
  void DeclareOptions(Flags& flags) override;
  Result<CallTree> Compute(const Input& input, ReportContext& context) override;

  TreeParameters tree_;
  BaseParameters base_;
  Scale scale_ = Scale::kTypical;
};

struct Matches {
  ProfileType type;
  Value matched;
  Value total;
};

class SearchReport final : public ReportOf<Matches> {
 public:
  About about() const override { return {"search", "Sum the stacks on which a function matches"}; }
  void Describe(FieldVisitor& fields) override;

 private:
  void DeclareOptions(Flags& flags) override;
  Result<Matches> Compute(const Input& input, ReportContext& context) override;

  Pattern pattern_;
};

void DescribeTree(FieldVisitor& fields, CallTree& tree);

}  // namespace pilotlight
