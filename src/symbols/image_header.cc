#include "symbols/image_header.h"

namespace pilotlight::symbols {

void WriteImageHeader(const Image& image, ByteWriter& writer) {
  writer.String(image.file_id);
  writer.String(image.revision);
  writer.Fixed(image.machine);
  writer.Fixed(image.is_go);
  writer.Fixed(image.has_build_id);
  writer.Fixed(image.has_code);
  writer.Fixed(image.detail);
  writer.Varint(image.segments.size());
  for (const Image::Segment& segment : image.segments) writer.Fixed(segment);
  writer.Varint(image.runtime_symbols.size());
  for (const auto& [name, symbol] : image.runtime_symbols) {
    writer.String(name);
    writer.Fixed(symbol);
  }
  writer.String(std::string(7 - writer.bytes().size() % 8, '\0'));
}

Result<Image> ReadImageHeader(ByteReader& reader) {
  const std::size_t size = reader.rest().size();
  Image image;
  image.file_id = reader.String();
  image.revision = reader.String();
  image.machine = static_cast<Machine>(reader.Below(2));
  image.is_go = reader.Varint() != 0;
  image.has_build_id = reader.Varint() != 0;
  image.has_code = reader.Varint() != 0;
  image.detail = static_cast<Image::Detail>(reader.Below(3));
  image.segments.resize(reader.Count());
  for (Image::Segment& segment : image.segments) segment = reader.Fixed<Image::Segment>();
  for (std::size_t left = reader.Count(); left > 0; --left) {
    const std::string_view name = reader.String();
    image.runtime_symbols.emplace(name, reader.Fixed<Image::RuntimeSymbol>());
  }
  reader.String();
  if (!reader.ok() || (size - reader.rest().size()) % 8 != 0 || !IsFileId(image.file_id)) {
    return Fail(ErrorCode::kBadData, "the symbol worker's answer is damaged");
  }
  return image;
}

bool IsFileId(std::string_view text) {
  constexpr std::size_t kLongest = 128;
  return text.size() >= 2 && text.size() <= kLongest &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace pilotlight::symbols
