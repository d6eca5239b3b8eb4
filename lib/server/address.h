// The socket at which a server waits.
#pragma once

#include "base/error.h"
#include "base/file.h"

namespace nmt::server {

constexpr Code address_unusable{"address-unusable"};

struct Address {
  File socket;  // bound, but not yet listening
  bool is_loopback;
  std::string url;
};

// Port 0 is any that is free.
Address bind_address(const std::string& host, int port);
// From now on clients can connect.
void start_listening(const Address& address);

// Whether a name, as the header Host has it, can only be this machine, whatever any name server says.
bool is_loopback_name(std::string_view host);

}  // namespace nmt::server
