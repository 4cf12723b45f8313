#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "capture/sampling/bpf/programs/shared.h"

struct bpf_link;
struct bpf_object;
struct btf;

namespace pilotlight {

// Keeps a program attached. The kernel also detaches it if we die.
struct LinkCloser {
  void operator()(bpf_link* link) const;
};
using BpfLink = std::unique_ptr<bpf_link, LinkCloser>;

// Runs an iterator program to its end. Each record that it writes fills `record` for one `visit`.
void RunIterator(const BpfLink& iterator, std::span<char> record,
                 const std::function<void()>& visit);

// Our BPF programs and their maps. Open it, adjust it, load it, then attach programs.
class BpfObject {
 public:
  static Result<std::unique_ptr<BpfObject>> Open();
  BpfObject(const BpfObject&) = delete;
  BpfObject& operator=(const BpfObject&) = delete;
  ~BpfObject();

  // Whether it holds only the programs of programs/basic.bpf.c, because the kernel is old.
  bool is_basic() const { return is_basic_; }

  // Before Load. No program is loaded unless it is enabled.
  bool KernelHasTracepoint(std::string_view name) const;
  void Enable(const char* program);
  void Resize(const char* map, std::uint32_t entries);
  Result<> Load(const Settings& settings);

  // Where the program's section says.
  Result<BpfLink> Attach(const char* program);
  // An iterator over tasks, which is then given only this one.
  Result<BpfLink> AttachToThread(const char* program, int tid);
  // The link takes over the event's descriptor.
  Result<BpfLink> AttachToEvent(const char* program, int event_fd, std::uint64_t cookie = 0);
  Result<BpfLink> AttachToKernelFunction(const char* program, const std::string& function);

  // Once it is loaded, these are shared with the programs.
  Tuning& tuning() { return *tuning_; }
  std::span<const Counters> counters() const { return counters_; }
  Duration SumOverCpus(__u64 Counters::* nanos) const;

  bool IsLoaded(const char* program) const;
  int MapFd(const char* map) const;
  int ProgramFd(const char* program) const;

  // An array map's elements, shared with the kernel for the life of this object.
  template <class T>
  Result<std::span<T>> Share(const char* map) {
    ASSIGN_OR_RETURN(const std::span<char> bytes, ShareBytes(map));
    return std::span(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T));
  }

 private:
  BpfObject() = default;
  Result<std::span<char>> ShareBytes(const char* map);

  bpf_object* object_ = nullptr;
  bool is_basic_ = false;
  btf* kernel_types_ = nullptr;  // Megabytes, so kept only until Load.
  std::vector<std::span<char>> shared_;
  Tuning* tuning_ = nullptr;
  std::span<Counters> counters_;
};

}  // namespace pilotlight
