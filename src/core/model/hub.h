// Models on the Hugging Face hub, found as huggingface_hub finds them.
#pragma once

#include <string>

namespace flopcast {

/// Whether it has the form OWNER/NAME, and is not more likely a path.
bool is_hub_id(const std::string& text);

/// The text of its config.json, from the user's cache or else from the hub. Nothing is stored.
std::string hub_config(const std::string& id);

}  // namespace flopcast
