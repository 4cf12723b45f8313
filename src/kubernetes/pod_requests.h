#pragma once

#include "kubernetes/pod_index.h"
#include "profile/batch.h"

namespace pilotlight::kubernetes {

// Adds what each pod requested during a capture's batch (profile/requests.h), whether or not it has
// samples there. They get the capture's own labels and the marks of profile/pod_mark.h.
void AddRequests(const PodIndex& pods, Batch& batch);

}  // namespace pilotlight::kubernetes
