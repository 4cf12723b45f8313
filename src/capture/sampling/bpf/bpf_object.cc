#include "capture/sampling/bpf/bpf_object.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdio>

#include "base/file.h"
#include "base/log.h"

// In programs/embedded.S.
extern "C" const char pilotlight_bpf_start[], pilotlight_bpf_end[];
extern "C" const char pilotlight_basic_bpf_start[], pilotlight_basic_bpf_end[];

namespace pilotlight {
namespace {

// The verifier's log helps us, not users.
int PrintIfDebugging(libbpf_print_level level, const char* format, va_list arguments) {
  return DebugLogEnabled() && level != LIBBPF_DEBUG ? std::vfprintf(stderr, format, arguments) : 0;
}

Result<BpfLink> Attached(bpf_link* link, const char* program) {
  if (link == nullptr) return FailErrno(errno, "cannot attach the BPF program {}", program);
  return BpfLink(link);
}

}  // namespace

void LinkCloser::operator()(bpf_link* link) const { bpf_link__destroy(link); }

void RunIterator(const BpfLink& iterator, std::span<char> record,
                 const std::function<void()>& visit) {
  const UniqueFd output(bpf_iter_create(bpf_link__fd(iterator.get())));
  while (output) {
    const auto read = ReadExactly(output.get(), record);
    // The kernel pauses after a million tasks without output.
    if (!read && read.error().system_error == EAGAIN) continue;
    if (!read.value_or(false)) return;
    visit();
  }
}

Result<std::unique_ptr<BpfObject>> BpfObject::Open() {
  libbpf_set_print(PrintIfDebugging);
  std::unique_ptr<BpfObject> opened(new BpfObject);
  opened->kernel_types_ = btf__load_vmlinux_btf();
  if (opened->kernel_types_ == nullptr) {
    return Fail(
        "the kernel's type information is missing; mount /sys, or use a kernel built with "
        "CONFIG_DEBUG_INFO_BTF");
  }
  // The last of what the whole set needs came with Linux 6.1. Vendors backport it.
  opened->is_basic_ =
      btf__find_by_name_kind(opened->kernel_types_, "bpf_iter_task_type", BTF_KIND_ENUM) < 0;
  const std::span code = opened->is_basic_
                             ? std::span(pilotlight_basic_bpf_start, pilotlight_basic_bpf_end)
                             : std::span(pilotlight_bpf_start, pilotlight_bpf_end);
  const bpf_object_open_opts options{.sz = sizeof options, .object_name = "pilotlight"};
  opened->object_ = bpf_object__open_mem(code.data(), code.size(), &options);
  if (opened->object_ == nullptr) return FailErrno(errno, "cannot open the BPF programs");
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, opened->object_) bpf_program__set_autoload(program, false);
  return opened;
}

BpfObject::~BpfObject() {
  for (const std::span<char> bytes : shared_) munmap(bytes.data(), bytes.size());
  btf__free(kernel_types_);
  bpf_object__close(object_);
}

void BpfObject::Enable(const char* program) {
  bpf_program__set_autoload(bpf_object__find_program_by_name(object_, program), true);
}

void BpfObject::Resize(const char* map, std::uint32_t entries) {
  bpf_map__set_max_entries(bpf_object__find_map_by_name(object_, map), entries);
}

Result<> BpfObject::Load(const Settings& settings) {
  btf__free(std::exchange(kernel_types_, nullptr));
  bpf_map__set_initial_value(bpf_object__find_map_by_name(object_, ".rodata.settings"), &settings,
                             sizeof settings);
  if (const int status = bpf_object__load(object_); status != 0) {
    return Fail(FailErrno(-status, "the kernel refused our BPF programs")
                    .error()
                    .Advise("set PILOTLIGHT_DEBUG=1 to see why"));
  }
  ASSIGN_OR_RETURN(const auto tuning, Share<Tuning>("tuning"));
  tuning_ = tuning.data();
  ASSIGN_OR_RETURN(counters_, Share<Counters>("counters"));
  return {};
}

Duration BpfObject::SumOverCpus(__u64 Counters::* nanos) const {
  Duration total{};
  for (const Counters& counts : counters_) total += Duration(counts.*nanos);
  return total;
}

Result<BpfLink> BpfObject::Attach(const char* program) {
  return Attached(bpf_program__attach(bpf_object__find_program_by_name(object_, program)), program);
}

Result<BpfLink> BpfObject::AttachToThread(const char* program, int tid) {
  bpf_iter_link_info only{};
  only.task.tid = tid;
  const bpf_iter_attach_opts options{
      .sz = sizeof options, .link_info = &only, .link_info_len = sizeof only};
  return Attached(
      bpf_program__attach_iter(bpf_object__find_program_by_name(object_, program), &options),
      program);
}

Result<BpfLink> BpfObject::AttachToEvent(const char* program, int event_fd, std::uint64_t cookie) {
  const bpf_perf_event_opts options{.sz = sizeof options, .bpf_cookie = cookie};
  return Attached(bpf_program__attach_perf_event_opts(
                      bpf_object__find_program_by_name(object_, program), event_fd, &options),
                  program);
}

Result<BpfLink> BpfObject::AttachToKernelFunction(const char* program,
                                                  const std::string& function) {
  return Attached(bpf_program__attach_kprobe(bpf_object__find_program_by_name(object_, program),
                                             /*retprobe=*/false, function.c_str()),
                  program);
}

bool BpfObject::IsLoaded(const char* program) const {
  const bpf_program* found = bpf_object__find_program_by_name(object_, program);
  return found != nullptr && bpf_program__autoload(found);
}

int BpfObject::MapFd(const char* map) const {
  return bpf_object__find_map_fd_by_name(object_, map);
}

int BpfObject::ProgramFd(const char* program) const {
  return bpf_program__fd(bpf_object__find_program_by_name(object_, program));
}

Result<std::span<char>> BpfObject::ShareBytes(const char* map) {
  const bpf_map* found = bpf_object__find_map_by_name(object_, map);
  const std::size_t size = std::size_t{bpf_map__value_size(found)} * bpf_map__max_entries(found);
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(found), 0);
  if (start == MAP_FAILED) return FailErrno(errno, "cannot map the BPF array {}", map);
  return shared_.emplace_back(static_cast<char*>(start), size);
}

bool BpfObject::KernelHasTracepoint(std::string_view name) const {
  const std::string type = fmt::format("btf_trace_{}", name);
  return btf__find_by_name_kind(kernel_types_, type.c_str(), BTF_KIND_TYPEDEF) > 0;
}

}  // namespace pilotlight
