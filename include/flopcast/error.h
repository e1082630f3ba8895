#pragma once

#include <stdexcept>

#define FLOPCAST_API __attribute__((visibility("default")))

namespace flopcast {

/// Bad input. The message says where it is, what is wrong and what to do.
class FLOPCAST_API InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace flopcast
