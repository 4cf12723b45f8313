#include "kubernetes/pod_index.h"

#include <algorithm>

namespace pilotlight::kubernetes {

void PodIndex::Put(Pod pod, bool is_deleted) {
  const std::scoped_lock lock(mutex_);
  Add(std::move(pod), is_deleted);
  Sweep();
}

void PodIndex::Replace(std::vector<Pod> pods) {
  const std::scoped_lock lock(mutex_);
  for (auto& [uid, entry] : pods_) {
    entry.deleted = entry.deleted.value_or(Monotonic::now());
    entry.held.to = std::min(entry.held.to, Now());
  }
  for (Pod& pod : pods) Add(std::move(pod), /*is_deleted=*/false);
  Sweep();
}

void PodIndex::Add(Pod pod, bool is_deleted) {
  const auto [known, is_new] = pods_.try_emplace(pod.uid);
  Entry& entry = known->second;
  if (is_new && pod.has_finished) entry.held.to = entry.held.from;
  const std::vector<Container> current = std::exchange(pod.containers, {});
  // A known container keeps its image, since the spec changes before the container is replaced.
  for (const Container& container : current) {
    if (std::ranges::count(entry.containers, container.id, &Container::id) == 0) {
      entry.containers.push_back(container);
    }
  }
  if (entry.containers.size() > current.size() + 8) {
    std::erase_if(entry.containers, [&](const Container& old) {
      return std::ranges::count(current, old.id, &Container::id) == 0;
    });
  }
  entry.held.to = is_deleted || pod.has_finished ? std::min(entry.held.to, Now()) : Time::max();
  entry.pod = std::move(pod);
  entry.deleted = is_deleted ? std::optional(Monotonic::now()) : std::nullopt;
}

void PodIndex::Sweep() {
  const Instant long_ago = Monotonic::now() - 5min;
  std::erase_if(pods_, [&](const auto& each) {
    return each.second.deleted && *each.second.deleted < long_ago;
  });
}

std::optional<PodIndex::Match> PodIndex::Find(std::string_view container_id,
                                              std::string_view uid) const {
  const auto find_in = [&](const Entry& entry) -> std::optional<Container> {
    const auto found = std::ranges::find(entry.containers, container_id, &Container::id);
    return found != entry.containers.end() ? std::optional(*found) : std::nullopt;
  };
  const std::scoped_lock lock(mutex_);
  if (const auto own = pods_.find(uid); own != pods_.end()) {
    return Match{own->second.pod, find_in(own->second)};
  }
  for (const auto& [other, entry] : pods_) {
    if (auto container = find_in(entry)) return Match{entry.pod, std::move(container)};
  }
  return std::nullopt;
}

std::vector<PodIndex::Reservation> PodIndex::RequestsDuring(TimeRange range) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Reservation> reservations;
  for (const auto& [uid, entry] : pods_) {
    const TimeRange held = entry.held.Intersect(range);
    if (!held.empty()) reservations.push_back({uid, entry.pod.requests, held});
  }
  return reservations;
}

}  // namespace pilotlight::kubernetes
