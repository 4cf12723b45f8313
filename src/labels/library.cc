// One function that sets a label of the calling thread, as a foreign function interface, Java and
// Node each want it. JNI's and Node-API's binary interfaces never change, so it needs no headers of
// theirs.

#include <array>
#include <cstddef>

#include "pilotlight/labels.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

// A null or empty value removes the label.
int pilotlight_set_label(const char* key, const char* value) {
  if (key == nullptr) return 0;
  if (value != nullptr && *value != '\0') return pilotlight_label_set(key, value);
  pilotlight_label_unset(key);
  return 1;
}

struct JniFunctions {
  std::array<void*, 169> earlier;
  const char* (*get_string_utf_chars)(JniFunctions** env, void* string, void* is_copy);
  void (*release_string_utf_chars)(JniFunctions** env, void* string, const char* text);
};

// static native void set(String key, String value), in the class pilotlight.Labels.
void Java_pilotlight_Labels_set(JniFunctions** env, void* /*type*/, void* key, void* value) {
  const auto text_of = [env](void* string) {
    return string != nullptr ? (*env)->get_string_utf_chars(env, string, nullptr) : nullptr;
  };
  const char* key_text = text_of(key);
  if (key_text == nullptr) return;
  const char* value_text = text_of(value);
  pilotlight_set_label(key_text, value_text);
  if (value_text != nullptr) (*env)->release_string_utf_chars(env, value, value_text);
  (*env)->release_string_utf_chars(env, key, key_text);
}

// Weak, since only Node has them.
[[gnu::weak]] int napi_get_cb_info(void* env, void* call, std::size_t* count, void** arguments,
                                   void** self, void** data);
[[gnu::weak]] int napi_get_value_string_utf8(void* env, void* value, char* text, std::size_t room,
                                             std::size_t* size);
[[gnu::weak]] int napi_create_function(void* env, const char* name, std::size_t size,
                                       void* (*callback)(void* env, void* call), void* data,
                                       void** function);

// The module is the function itself. What is no string counts as empty.
void* napi_register_module_v1(void* env, void* /*exports*/) {
  const auto set_label = [](void* caller, void* call) -> void* {
    std::array<void*, 2> arguments{};
    std::size_t count = arguments.size();
    napi_get_cb_info(caller, call, &count, arguments.data(), nullptr, nullptr);
    std::array<char, PILOTLIGHT_MAX_LABEL_VALUE + 1> key{};
    std::array<char, PILOTLIGHT_MAX_LABEL_VALUE + 1> value{};
    napi_get_value_string_utf8(caller, arguments[0], key.data(), key.size(), nullptr);
    napi_get_value_string_utf8(caller, arguments[1], value.data(), value.size(), nullptr);
    pilotlight_set_label(key.data(), value.data());
    return nullptr;
  };
  void* function = nullptr;
  napi_create_function(env, nullptr, 0, set_label, nullptr, &function);
  return function;
}
}
// NOLINTEND(readability-identifier-naming)
