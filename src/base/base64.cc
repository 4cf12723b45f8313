#include "base/base64.h"

#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

namespace pilotlight {

std::optional<std::string> DecodeBase64(std::string_view text) {
  namespace archive = boost::archive::iterators;
  archive::transform_width<archive::binary_from_base64<const char*>, 8, 6> next(text.data());
  while (text.ends_with('=')) text.remove_suffix(1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes(text.size() * 6 / 8, '\0');
  try {
    std::copy_n(next, bytes.size(), bytes.begin());
  } catch (const archive::dataflow_exception&) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace pilotlight
