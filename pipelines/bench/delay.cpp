// An Ethernet switch that holds each frame for half a round trip: delay HOSTS MILLISECONDS
// It makes the TAP devices port1 to portHOSTS, and port254. A frame goes to the port that the last byte of its address
// names. It prints a line once they exist.
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <vector>

namespace {

// Each frame follows a virtio header, with which the kernel passes TCP's segments whole, and skips their checksums.
constexpr size_t header_bytes = 10, port_byte = header_bytes + 5;
constexpr long second = 1'000'000'000;

struct Frame {
  long due;
  std::vector<unsigned char> bytes;
};

long now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * second + time.tv_nsec;
}

int open_port(long number) {
  ifreq request{};
  request.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR;
  std::snprintf(request.ifr_name, IFNAMSIZ, "port%d", static_cast<unsigned char>(number));
  const int port = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
  if (port < 0 || ioctl(port, TUNSETIFF, &request) != 0 || ioctl(port, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4) != 0) {
    std::perror("delay: cannot make a TAP device");
    std::exit(1);
  }
  return port;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long hosts = std::strtol(argv[1], nullptr, 10);
  const auto delay = static_cast<long>(std::strtod(argv[2], nullptr) * 1e6 / 2);
  std::array<int, 256> ports{};
  std::vector<pollfd> watched;
  for (long number = 1; number < 255; ++number) {
    if (number <= hosts || number == 254) watched.push_back({ports[number] = open_port(number), POLLIN, 0});
  }
  std::puts("ready");
  std::fflush(stdout);

  std::deque<Frame> held;
  std::vector<unsigned char> buffer(1 << 17);
  for (;;) {
    for (; !held.empty() && held.front().due <= now(); held.pop_front()) {
      const std::vector<unsigned char>& bytes = held.front().bytes;
      // As on any network, a frame that cannot be delivered is lost.
      if (const int port = ports[bytes[port_byte]]; port != 0 && write(port, bytes.data(), bytes.size()) < 0) continue;
    }
    const long wait = held.empty() ? second : held.front().due - now();
    const timespec timeout{wait / second, wait % second};
    if (wait <= 0 || ppoll(watched.data(), watched.size(), &timeout, nullptr) <= 0) continue;
    for (pollfd& port : watched) {
      if ((port.revents & POLLERR) != 0) port.fd = -1;
      const ssize_t size = (port.revents & POLLIN) != 0 ? read(port.fd, buffer.data(), buffer.size()) : 0;
      if (size > static_cast<ssize_t>(port_byte))
        held.push_back({now() + delay, {buffer.begin(), buffer.begin() + size}});
    }
  }
}
