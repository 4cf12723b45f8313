#include "reports/json.h"

#include <nlohmann/json.hpp>

#include "base/json_writer.h"

namespace pilotlight {
namespace {

class Writer final : public FieldVisitor {
 public:
  JsonWriter json;

 private:
  bool EnterField(std::string_view name, std::string_view, Presence presence) override {
    if (presence != Presence::kAbsent) json.Key(name);
    return presence != Presence::kAbsent;
  }
  void BeginObject(std::string_view) override { json.BeginObject(); }
  void EndObject() override { json.EndObject(); }
  std::size_t BeginArray(std::size_t size) override {
    json.BeginArray();
    return size;
  }
  void EndArray() override { json.EndArray(); }
  bool VisitNull(bool is_null) override {
    if (is_null) json.Write(nullptr);
    return is_null;
  }
  void VisitBool(bool& value) override { json.Write(value); }
  void VisitDouble(double& value) override { json.Write(value); }
  void VisitDecimal(Int128& digits, int scale) override { json.WriteDecimal(digits, scale); }
  bool VisitText(std::string& text, std::span<const std::string_view>) override {
    json.Write(text);
    return false;
  }
};

// Throws where a value has another type than its field.
class Reader final : public FieldVisitor {
 public:
  explicit Reader(const nlohmann::json& root) : path_{&root} {}

 private:
  const nlohmann::json& value() const { return *path_.back(); }

  bool EnterField(std::string_view name, std::string_view, Presence) override {
    const auto found = value().find(name);
    if (found == value().end()) return false;
    path_.push_back(&*found);
    return true;
  }
  void EnterElement(std::size_t index) override { path_.push_back(&value().at(index)); }
  void Leave() override { path_.pop_back(); }
  std::size_t BeginArray(std::size_t) override { return value().size(); }
  bool VisitNull(bool) override { return value().is_null(); }
  void VisitBool(bool& flag) override { value().get_to(flag); }
  void VisitDouble(double& number) override {
    number = value().is_null() ? kUnknown : value().get<double>();
  }
  void VisitDecimal(Int128& digits, int scale) override {
    // As exact as a double beyond 64 bits, which is plenty for printing.
    const long double number =
        value().is_number_unsigned() ? value().get<std::uint64_t>() : value().get<long double>();
    digits =
        static_cast<Int128>(std::clamp(std::round(number * std::pow(10.0L, scale)), -1e38L, 1e38L));
  }
  bool VisitText(std::string& text, std::span<const std::string_view>) override {
    value().get_to(text);
    return true;
  }

  std::vector<const nlohmann::json*> path_;
};

}  // namespace

std::string ToJson(Report& report) {
  return ToJson([&report](FieldVisitor& fields) { report.Describe(fields); });
}

std::string ToJson(const std::function<void(FieldVisitor&)>& describe) {
  Writer writer;
  writer.json.BeginObject();
  describe(writer);
  return writer.json.EndObject().Take();
}

Result<> FromJson(std::string_view json, Report& report) {
  try {
    const nlohmann::json root = nlohmann::json::parse(json);
    Reader reader(root);
    report.Describe(reader);
    return {};
  } catch (const nlohmann::json::exception& error) {
    return Fail(ErrorCode::kBadData, "the answer is no {} report: {}", report.about().name,
                error.what());
  }
}

}  // namespace pilotlight
