#pragma once

// A report lists the fields of its result once, to a FieldVisitor. One visitor writes JSON, one
// reads it back from a server, and one notes names and types for the page and the reference.

#include <cmath>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/estimate.h"
#include "analysis/grouping.h"
#include "base/time.h"
#include "profile/selector.h"
#include "profile/type.h"
#include "profile/value.h"

namespace pilotlight {

// Null in JSON where it is NaN, zero or empty.
template <class T>
struct OrNull {
  T& value;
};
template <class T>
OrNull<std::remove_reference_t<T>> Nullable(T&& value) {
  return {value};
}

// An enum, by the names of its values.
template <class Enum>
struct OneOf {
  Enum& value;
  std::span<const std::string_view> names;
};
template <class Enum, class Names>
OneOf(Enum&, const Names&) -> OneOf<Enum>;

struct Hex {
  std::uint64_t& value;
};

// One cell for each item, for a result that is written in columns.
template <class Items, class Cell>
auto Column(const Items& items, Cell cell) {
  std::deque<std::decay_t<std::invoke_result_t<Cell, const typename Items::value_type&>>> cells;
  for (const auto& item : items) cells.push_back(std::invoke(cell, item));
  return cells;
}

// A field without `doc` shares that of the next. A value that is computed for the call is written,
// but not read back; computing it must be safe on an empty result.
class FieldVisitor {
 public:
  virtual ~FieldVisitor() = default;

  template <class T>
  void Field(std::string_view name, T&& value, std::string_view doc = "") {
    Nested(name, doc, Presence::kAlways, [&] { Visit(value); });
  }
  // Left out unless `present`.
  template <class T>
  void FieldIf(bool present, std::string_view name, T&& value, std::string_view doc = "") {
    Nested(name, doc, present ? Presence::kPresent : Presence::kAbsent, [&] { Visit(value); });
  }
  template <class T>
  void FieldIfSet(std::string_view name, std::optional<T>& value, std::string_view doc = "") {
    Nested(name, doc, value ? Presence::kPresent : Presence::kAbsent,
           [&] { Visit(value ? *value : value.emplace()); });
  }
  template <class Items>
  void Choices(std::string_view name, Items items, std::span<const std::string_view> names,
               std::string_view doc) {
    Nested(name, doc, Presence::kAlways,
           [&] { VisitArray(items, [&](auto& item) { Visit(OneOf{item, names}); }); });
  }
  template <class Fields>
  void Object(std::string_view name, std::string_view doc, Fields fields) {
    Nested(name, doc, Presence::kAlways, [&] { VisitObject("", fields); });
  }
  template <class T, class Fields>
  void ObjectOrNull(std::string_view name, std::optional<T>& value, std::string_view doc,
                    Fields fields) {
    Nested(name, doc, Presence::kAlways, [&] {
      if (VisitNull(!value)) return;
      if (!value) value = T{};
      VisitObject("", [&] { fields(*value); });
    });
  }
  template <class Items, class Fields>
  void Objects(std::string_view name, Items&& items, std::string_view doc, Fields fields) {
    Nested(name, doc, Presence::kAlways,
           [&] { VisitArray(items, [&](auto& item) { VisitObject("", [&] { fields(item); }); }); });
  }

  // What many results share. Type comes first, since every Int128 after it is a sum of that type.
  void Type(ProfileType& type);
  void Range(TimeRange& range, std::string_view doc, std::string_view prefix = "");
  void Notes(std::vector<std::string>& notes);
  // The sum under `name`, and beside it what a client needs to work out intervals.
  void Amount(std::string_view name, Value& value, std::string_view doc = "");

 protected:
  enum class Presence { kAlways, kPresent, kAbsent };

  // False if the field is to be skipped. Each true is followed by a Leave.
  virtual bool EnterField(std::string_view name, std::string_view doc, Presence presence) = 0;
  virtual void EnterElement(std::size_t) {}
  virtual void Leave() {}
  virtual void BeginObject(std::string_view /*type_name*/) {}
  virtual void EndObject() {}
  virtual std::size_t BeginArray(std::size_t size) = 0;  // Gives the size that it is to have.
  virtual void EndArray() {}
  virtual bool VisitNull(bool is_null) = 0;  // Whether the value is null.
  virtual void VisitBool(bool& value) = 0;
  virtual void VisitDouble(double& value) = 0;
  virtual void VisitDecimal(Int128& digits, int scale) = 0;
  // True if `text` was read.
  virtual bool VisitText(std::string& text, std::span<const std::string_view> choices = {}) = 0;

 private:
  template <class Action>
  void Nested(std::string_view name, std::string_view doc, Presence presence, Action action) {
    if (!EnterField(name, doc, presence)) return;
    action();
    Leave();
  }
  template <class Fields>
  void VisitObject(std::string_view type_name, Fields fields) {
    BeginObject(type_name);
    fields();
    EndObject();
  }
  template <class Items, class Each>
  void VisitArray(Items& items, Each each) {
    items.resize(BeginArray(items.size()));
    for (std::size_t index = 0; index < items.size(); ++index) {
      EnterElement(index);
      each(items[index]);
      Leave();
    }
    EndArray();
  }

  void Visit(bool& value) { VisitBool(value); }
  void Visit(double& value) { VisitDouble(value); }
  void Visit(Int128& sum) { VisitDecimal(sum, scale_); }
  void Visit(std::string& text) { VisitText(text); }
  void Visit(Time& time);
  void Visit(Duration& seconds);
  void Visit(Estimate& estimate);
  void Visit(Selector& selector);
  void Visit(Grouping& grouping);
  void Visit(Hex hex);

  template <class Integer>
    requires(std::is_integral_v<Integer> && sizeof(Integer) <= 8)
  void Visit(Integer& number) {
    Int128 digits = number;
    VisitDecimal(digits, 0);
    number = static_cast<Integer>(digits);
  }
  template <class Enum>
  void Visit(OneOf<Enum> choice) {
    std::string name(choice.names[static_cast<int>(choice.value)]);
    if (!VisitText(name, choice.names)) return;
    const auto found = std::ranges::find(choice.names, name);
    if (found != choice.names.end()) choice.value = static_cast<Enum>(found - choice.names.begin());
  }
  template <class T>
  void Visit(OrNull<T> nullable) {
    if constexpr (std::is_same_v<T, double>) {
      VisitNull(!std::isfinite(nullable.value)) ? void() : Visit(nullable.value);
    } else {
      VisitNull(nullable.value == T()) ? void() : Visit(nullable.value);
    }
  }
  template <class T>
  void Visit(std::optional<T>& value) {
    VisitNull(!value) ? value.reset() : Visit(value ? *value : value.emplace());
  }
  template <class Items>
    requires requires(Items items) { items.resize(0); }
  void Visit(Items& items) {
    VisitArray(items, [this](auto& item) { this->Visit(item); });
  }

  int scale_ = 0;
};

}  // namespace pilotlight
