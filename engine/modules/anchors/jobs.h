#pragma once

#include "engine/modules/job.h"

namespace ctxvc::jobs {
class Model;
}

// Finding and extraction are separate jobs, so that a slow or failing model doesn't delay finding.
namespace ctxvc::anchors {

// Stores the entities in new messages.
std::unique_ptr<jobs::Job> make_finding_job();
// Asks the model for the names, the request and the intent in a user's new message.
std::unique_ptr<jobs::Job> make_extraction_job(std::shared_ptr<jobs::Model> model);

}  // namespace ctxvc::anchors
