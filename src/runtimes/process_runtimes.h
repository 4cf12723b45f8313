#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "runtimes/budgets.h"
#include "runtimes/runtime.h"

namespace pilotlight {

// What capture provides to the runtimes of all processes.
class RuntimeServices {
 public:
  virtual ~RuntimeServices() = default;
  // Null removes the process from the kernel.
  virtual void Publish(std::uint64_t process_key, const RuntimeLayouts* layouts) = 0;
  virtual void DrainSoon() = 0;
};

// Whether its name starts with some module's `library_prefix`.
bool IsRuntimeLibrary(const Space::Mapping& mapping);

// The runtimes that have been found in one process.
class ProcessRuntimes final : public RuntimeHost, public CacheBudget::Holder {
 public:
  struct Refusal {
    std::string_view runtime;
    std::string reason;
  };

  ProcessRuntimes(int pid, RuntimeServices& services)
      : pid_(pid), memory_(pid), services_(services) {}

  // Before anything else is done for a sample.
  void BeginSample(int tid, std::uint64_t process_key);
  // The process has exec'd or ended: stops reading it and removes it from the BPF map. Cached names
  // stay, for the samples that are still waiting.
  void Close();

  // Lets each module look for its runtime in a mapping's binary, once, if that has been loaded.
  void Offer(const Space& space, const Space::Mapping& mapping);
  // Asks again the modules whose runtimes were still starting.
  void Retry(const Space& space, Instant now);

  Runtime* OwnerOf(const Space& space, RuntimeAddress address) const;
  std::span<const std::unique_ptr<Runtime>> attached() const { return attached_; }
  std::span<const Refusal> refusals() const { return refusals_; }

  int pid() const override { return pid_; }
  const ProcessMemory& memory() const override { return memory_; }
  void WatchOwnLocks() override;
  void DrainSoon() override { services_.DrainSoon(); }

  std::size_t CacheBytes() const override;
  void DropCaches() override;

  TimeBudget time_budget;
  std::uint64_t scanned_version = 0;  // Of the process's mappings.
  std::uint64_t samples = 0;          // Since they were last reported, as is the next.
  std::uint64_t unread_samples = 0;

 private:
  struct Starting {
    const RuntimeModule* module;
    Space::Mapping mapping;
    int attempts = 0;
    Instant due;
  };

  void PublishBytes(ReaderId reader, std::string_view layout) override;
  // False if the module is to be asked again.
  bool Ask(const RuntimeModule& module, const Space::Mapping& mapping);
  RuntimeLayouts& Layouts();
  void SetProcessKey(std::uint64_t process_key);

  int pid_;
  LiveMemory memory_;
  RuntimeServices& services_;
  std::uint64_t process_key_ = 0;
  std::unique_ptr<RuntimeLayouts> layouts_;
  std::set<std::uint32_t> offered_;  // Table numbers; zero for anonymous code.
  std::vector<Starting> starting_;
  std::vector<const RuntimeModule*> modules_;  // Of `attached_`, ascending.
  std::vector<std::unique_ptr<Runtime>> attached_;
  std::vector<Refusal> refusals_;
};

}  // namespace pilotlight
