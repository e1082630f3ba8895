#pragma once

#include <map>
#include <string>

#include "core/base/units.h"

namespace flopcast {

struct HttpResponse {
  std::string failure;  ///< Why there is no answer; else empty.
  long status = 0;
  std::map<std::string, std::string> headers;  ///< Under names in lower case.
  std::string body;

  std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

/// Follows redirects, but sends the bearer token only to the URL's own host and port.
HttpResponse http_get(const std::string& url, const std::string& token, Bytes limit);

}  // namespace flopcast
