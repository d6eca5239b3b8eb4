#include "server/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <strings.h>

#include <array>
#include <memory>

#include "base/strings.h"

namespace nmt::server {

Address bind_address(const std::string& host, int port) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found); error != 0)
    fail(address_unusable, "cannot find the address of '{}': {}", host, gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> all(found, freeaddrinfo);
  // Of the two addresses of localhost, more clients try that of IPv4.
  while (found->ai_family != AF_INET && found->ai_next != nullptr) found = found->ai_next;

  const int descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), yes = 1;
  File owned(descriptor, host);
  if (descriptor < 0 || setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0 ||
      bind(descriptor, found->ai_addr, found->ai_addrlen) != 0 ||
      getsockname(descriptor, found->ai_addr, &found->ai_addrlen) != 0)
    fail(address_unusable, "cannot listen on port {} of {}: {}", port, host, std::strerror(errno));
  std::array<char, NI_MAXHOST> number{};
  std::array<char, NI_MAXSERV> service{};
  getnameinfo(found->ai_addr, found->ai_addrlen, number.data(), number.size(), service.data(), service.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string name = found->ai_family == AF_INET6 ? fmt::format("[{}]", number.data()) : number.data();
  return {std::move(owned), is_loopback_name(name), fmt::format("http://{}:{}", name, service.data())};
}

void start_listening(const Address& address) {
  if (listen(address.socket.descriptor(), SOMAXCONN) != 0)
    fail(address_unusable, "cannot listen at {}: {}", address.url, std::strerror(errno));
}

bool is_loopback_name(std::string_view host) {
  if (const std::string_view rest = strip_back(host, "0123456789"); rest.ends_with(':'))
    host = rest.substr(0, rest.size() - 1);
  const std::string name(host);
  in_addr address{};
  return strcasecmp(name.c_str(), "localhost") == 0 || name == "[::1]" ||
         (inet_pton(AF_INET, name.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

}  // namespace nmt::server
