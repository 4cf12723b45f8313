#include "runtimes/reader_source.h"

#include "runtimes/reader.h"

int ReadProcess(ReaderContext* context, void* to, __u32 size, __u64 address) {
  const auto& source = *static_cast<const pilotlight::ReaderSource*>(context->source);
  const std::span bytes(static_cast<char*>(to), size);
  if (source.stack.Read({address}, bytes)) return 1;
  return source.memory.ReadSome(address, bytes) == size;
}
