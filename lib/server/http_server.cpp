#include "server/http_server.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "base/strings.h"
#include "base/units.h"
#include "server/workers.h"

namespace nmt::server {
namespace {

constexpr size_t most_connections = 512, most_head_bytes = 128 << 10, most_fields = 50'000;
constexpr size_t most_held_bytes = 256 << 20;  // of all bodies, those of responses too
// A short request has about a paragraph.
constexpr size_t short_bytes = 2 << 10, long_bytes = 64 << 10;
// A long body with no key so far is read only while less than this is held, so strangers cannot take all the room.
constexpr size_t most_held_for_strangers = 64 << 20;
// A client has this long for the head of its next request, and for a body as much more as it takes at this rate.
constexpr double patience_seconds = 10, least_bytes_a_second = 100'000;

std::string ascii_lower(std::string text) {
  for (char& byte : text) byte = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + 32) : byte;
  return text;
}

// One request, from its head until its response is sent.
struct Exchange {
  HttpRequest request;
  std::stop_source stop;
  std::unique_ptr<MHD_PostProcessor, decltype(&MHD_destroy_post_processor)> form{nullptr, MHD_destroy_post_processor};
  Admission admission;
  size_t query_bytes = 0, bytes = 0;
  std::optional<Refusal> refusal;
  std::atomic<bool> is_answered = false;
  HttpResponse response;
};

struct Connection {
  int socket = -1;
  double deadline = 0;  // infinite while a worker has its request
  std::unique_ptr<Exchange> exchange;
  bool lingers = false;
};

// The requests of one range of sizes. Each range has its own workers, so that no request waits for much longer ones.
struct Queue {
  size_t most_bytes, most_in_hand;  // the latter with those that wait for a worker
  std::atomic<size_t> in_hand = 0;
  Workers workers;
};

MHD_Result add_value(void* to, MHD_ValueKind kind, const char* name, size_t name_size, const char* value, size_t size) {
  HttpRequest& request = *static_cast<HttpRequest*>(to);
  std::string key(name, name_size), text = value != nullptr ? std::string(value, size) : "";
  if (kind == MHD_HEADER_KIND) {
    request.headers.emplace(ascii_lower(std::move(key)), std::move(text));
  } else {
    request.fields.emplace_back(std::move(key), std::move(text));
  }
  return MHD_YES;
}

// A value comes in parts, of which the first may be empty.
MHD_Result add_form_part(void* to, MHD_ValueKind /*any*/, const char* name, const char* file_name, const char* /*type*/,
                         const char* /*encoding*/, const char* data, uint64_t offset, size_t size) {
  HttpRequest& request = *static_cast<HttpRequest*>(to);
  if (name == nullptr || request.fields.size() > most_fields) return MHD_NO;
  if (request.fields.empty() ||
      (offset == 0 && (request.fields.back().first != name || !request.fields.back().second.empty())))
    request.fields.emplace_back(name, "");
  if (file_name != nullptr && std::string_view(name) == "file") request.file_name = file_name;
  if (size > 0) request.fields.back().second.append(data, size);
  return MHD_YES;
}

// The library's own reader of such a form refuses a = or a line break that a client has not escaped.
bool take_encoded_form(HttpRequest& request) {
  const auto decoded = [](std::string_view part) {
    std::string text(part);
    std::ranges::replace(text, '+', ' ');
    text.resize(MHD_http_unescape(text.data()));
    return text;
  };
  const std::string body = std::exchange(request.body, {});
  for (size_t at = 0, end = 0; at < body.size() && request.fields.size() <= most_fields; at = end + 1) {
    end = std::min(body.find('&', at), body.size());
    const std::string_view field = std::string_view(body).substr(at, end - at), name = field.substr(0, field.find('='));
    request.fields.emplace_back(decoded(name), decoded(field.substr(std::min(name.size() + 1, field.size()))));
  }
  return request.fields.size() <= most_fields && !contains(body, '\0');
}

class HttpServer {
 public:
  HttpServer(File socket, Responder& responder) : socket_(std::move(socket)), responder_(responder) {
    // The connections beyond our own limit are told so.
    daemon_.reset(MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, on_request, this,
                                   MHD_OPTION_LISTEN_SOCKET, socket_.descriptor(), MHD_OPTION_CONNECTION_LIMIT,
                                   static_cast<unsigned>(most_connections + 256), MHD_OPTION_CONNECTION_MEMORY_LIMIT,
                                   most_head_bytes, MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,
                                   MHD_OPTION_NOTIFY_COMPLETED, on_completed, this, MHD_OPTION_END));
    if (!daemon_ || answered_.descriptor() < 0) fail_system("serve HTTP on", socket_.name());
  }

  void run(const std::atomic<int>& stops) {
    const auto is_busy = [](const auto& entry) { return entry.second.exchange != nullptr; };
    for (double next_sweep = 0; !is_closing_ || std::ranges::any_of(connections_, is_busy);) {
      wait(lingering_.empty() ? 100 : 2);
      MHD_run(daemon_.get());
      std::erase_if(lingering_, is_drained);
      if (steady_seconds() >= next_sweep) sweep(stops > 1), next_sweep = steady_seconds() + 0.05;
      if (stops > 0 && !std::exchange(is_closing_, true)) MHD_quiesce_daemon(daemon_.get()), socket_ = {};
    }
  }

 private:
  // Closing a socket whose client is still sending would lose the refusal on its way.
  struct Lingering {
    File socket;
    double deadline;
  };

  static bool is_drained(const Lingering& client) {
    ssize_t got = 1;
    for (int round = 0; round < 8 && got > 0; ++round)
      got = recv(client.socket.descriptor(), nullptr, 1 << 20, MSG_TRUNC | MSG_DONTWAIT);
    return got == 0 || (got < 0 && errno != EAGAIN) || steady_seconds() > client.deadline;
  }

  // For a client or a worker. Without a thread of its own, the library does not wake for a connection that is resumed.
  void wait(MHD_UNSIGNED_LONG_LONG milliseconds) {
    if (MHD_UNSIGNED_LONG_LONG most = 0; MHD_get_timeout(daemon_.get(), &most) == MHD_YES)
      milliseconds = std::min(milliseconds, most);
    std::array<pollfd, 2> watched{{{answered_.descriptor(), POLLIN},
                                   {MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN}}};
    poll(watched.data(), watched.size(), static_cast<int>(milliseconds));
    if (eventfd_t count = 0; watched[0].revents != 0) eventfd_read(answered_.descriptor(), &count);
  }

  // Cancels the work for clients that have gone, and drops those that are late.
  void sweep(bool drops_all) {
    const double now = steady_seconds();
    for (const auto& [handle, connection] : connections_) {
      Exchange* const exchange = connection.exchange.get();
      const bool is_at_work = exchange != nullptr && std::isinf(connection.deadline);
      pollfd watched{connection.socket, POLLRDHUP, 0};
      if (is_at_work && (drops_all || poll(&watched, 1, 0) > 0)) exchange->stop.request_stop();
      if (!is_at_work && (drops_all || now > connection.deadline)) shutdown(connection.socket, SHUT_RDWR);
    }
  }

  static void on_connection(void* self, MHD_Connection* handle, void** /*context*/,
                            MHD_ConnectionNotificationCode code) {
    HttpServer& server = *static_cast<HttpServer*>(self);
    Connection& connection = server.connections_[handle];
    server.end_exchange(connection);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
      connection.socket = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
      return;
    }
    const bool lingers = connection.lingers && server.lingering_.size() < 128;
    if (const int copy = lingers ? fcntl(connection.socket, F_DUPFD_CLOEXEC, 0) : -1; copy >= 0)
      server.lingering_.push_back({File(copy, "a connection"), steady_seconds() + 2});
    server.connections_.erase(handle);
  }

  static void on_completed(void* self, MHD_Connection* handle, void** /*context*/, MHD_RequestTerminationCode /*why*/) {
    HttpServer& server = *static_cast<HttpServer*>(self);
    server.end_exchange(server.connections_.at(handle));
  }

  void end_exchange(Connection& connection) {
    connection.deadline = steady_seconds() + patience_seconds;
    const std::unique_ptr<Exchange> exchange = std::move(connection.exchange);
    if (exchange) held_bytes_ -= exchange->bytes;
  }

  // The library calls it with the head, with each part of the body, at its end, and once more after a pause.
  static MHD_Result on_request(void* self, MHD_Connection* handle, const char* path, const char* method,
                               const char* /*version*/, const char* data, size_t* size, void** /*context*/) {
    HttpServer& server = *static_cast<HttpServer*>(self);
    Connection& connection = server.connections_.at(handle);
    try {
      if (!connection.exchange) return server.begin(handle, connection, method, path);
      if (*size == 0) return server.finish(handle, connection);
      server.receive(connection, {data, std::exchange(*size, 0)});
      return MHD_YES;
    } catch (const std::exception&) {
      return MHD_NO;  // With no memory or thread for it, only this connection ends.
    }
  }

  MHD_Result begin(MHD_Connection* handle, Connection& connection, const char* method, const char* path) {
    Exchange& exchange = *(connection.exchange = std::make_unique<Exchange>());
    HttpRequest& request = exchange.request;
    request = {.method = method, .path = path, .start = steady_seconds(), .stop = exchange.stop.get_token()};
    for (const MHD_ValueKind kind : {MHD_HEADER_KIND, MHD_GET_ARGUMENT_KIND})
      MHD_get_connection_values_n(handle, kind, add_value, &request);
    connection.deadline = request.start + patience_seconds;
    request.is_multipart = ascii_lower(std::string(request.header("content-type"))).starts_with("multipart/form-data");
    for (const auto& [name, value] : request.fields) exchange.query_bytes += name.size() + value.size();
    try {
      if (is_closing_) refuse(503, "the server is stopping; try again later");
      if (connections_.size() > most_connections)
        refuse(429, "the server is at its limit of {} connections; try again later", most_connections);
      exchange.admission = responder_.admit(request);
      check_size(exchange, to_number<size_t>(request.header("content-length")).value_or(0));
    } catch (const Refusal& refusal) {
      connection.lingers = true;
      exchange.response = responder_.explain(request, refusal);
      exchange.response.headers.emplace_back("Connection", "close");
      return send(handle, connection);
    }
    if (!request.is_multipart) return MHD_YES;
    exchange.form.reset(MHD_create_post_processor(handle, 8192, add_form_part, &request));
    if (!exchange.form) exchange.refusal.emplace(400, "the multipart form names no usable boundary");
    return MHD_YES;
  }

  void check_size(const Exchange& exchange, size_t more) const {
    if (const size_t most = exchange.admission.most_bytes; more > most - exchange.bytes) {
      refuse(413, "the request is over this path's limit of {}; send it in parts",
             most >= 1 << 20 ? fmt::format("{} MiB", most >> 20) : fmt::format("{} KiB", most >> 10));
    }
    if (exchange.admission.is_stranger && exchange.bytes + more > long_bytes &&
        held_bytes_ + more > most_held_for_strangers)
      refuse(429, "the server holds too many large requests; try again later, or send the API key in a header");
    if (held_bytes_ + more > most_held_bytes) refuse(429, "the server holds too many large requests; try again later");
  }

  // The library can send nothing before the body has ended.
  void receive(Connection& connection, std::string_view part) {
    Exchange& exchange = *connection.exchange;
    if (exchange.refusal) return;
    try {
      check_size(exchange, part.size());
      exchange.bytes += part.size(), held_bytes_ += part.size();
      connection.deadline = std::min(connection.deadline + static_cast<double>(part.size()) / least_bytes_a_second,
                                     steady_seconds() + patience_seconds);
      if (!exchange.form) {
        exchange.request.body += part;
      } else if (MHD_post_process(exchange.form.get(), part.data(), part.size()) != MHD_YES) {
        refuse_form();
      }
    } catch (const Refusal& refusal) {
      exchange.refusal = refusal;
    }
  }

  [[noreturn]] static void refuse_form() {
    refuse(400, "the form is malformed, or has over {} fields", format_count(most_fields));
  }

  MHD_Result finish(MHD_Connection* handle, Connection& connection) {
    Exchange& exchange = *connection.exchange;
    try {
      if (exchange.is_answered) return send(handle, connection);
      const bool is_whole = !exchange.form || MHD_destroy_post_processor(exchange.form.release()) == MHD_YES;
      if (exchange.refusal) refuse(exchange.refusal->status, "{}", exchange.refusal->what());
      const bool is_json = contains(exchange.request.header("content-type"), "json") ||
                           strip_front(exchange.request.body, " \t\r\n").starts_with('{');
      if (!is_whole || (!is_json && !take_encoded_form(exchange.request))) refuse_form();
      if (!exchange.admission.is_quick) return hand_over(handle, connection), MHD_YES;
      exchange.response = responder_.answer(exchange.request);
    } catch (const Refusal& refusal) {
      exchange.response = responder_.explain(exchange.request, refusal);
    }
    return send(handle, connection);
  }

  void hand_over(MHD_Connection* handle, Connection& connection) {
    Exchange& exchange = *connection.exchange;
    const size_t bytes = exchange.query_bytes + exchange.bytes;
    Queue& queue = *std::ranges::lower_bound(queues_, bytes, {}, &Queue::most_bytes);
    if (queue.in_hand >= queue.most_in_hand) refuse(429, "the server has too many requests in hand; try again later");
    const std::lock_guard lock(suspending_);
    queue.workers.add([this, handle, &exchange, &queue] {
      exchange.response = responder_.answer(exchange.request);
      const std::lock_guard suspended(suspending_);
      --queue.in_hand;
      exchange.is_answered = true;
      MHD_resume_connection(handle);
      eventfd_write(answered_.descriptor(), 1);
    });
    ++queue.in_hand;
    connection.deadline = HUGE_VAL;
    MHD_suspend_connection(handle);
  }

  MHD_Result send(MHD_Connection* handle, Connection& connection) {
    auto& [body, type, status, headers] = connection.exchange->response;
    connection.exchange->bytes += body.size(), held_bytes_ += body.size();
    connection.deadline = steady_seconds() + patience_seconds + static_cast<double>(body.size()) / least_bytes_a_second;
    MHD_Response* const response = MHD_create_response_from_buffer(body.size(), body.data(), MHD_RESPMEM_PERSISTENT);
    if (response == nullptr) return MHD_NO;
    headers.emplace_back("Content-Type", type);
    for (const auto& [name, value] : headers) MHD_add_response_header(response, name.c_str(), value.c_str());
    const MHD_Result result = MHD_queue_response(handle, status, response);
    MHD_destroy_response(response);
    return result;
  }

  File socket_;
  File answered_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "an event"};
  Responder& responder_;
  std::map<MHD_Connection*, Connection> connections_;
  std::vector<Lingering> lingering_;
  size_t held_bytes_ = 0;
  std::mutex suspending_;  // a connection must be suspended before it is resumed
  bool is_closing_ = false;
  std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon_{nullptr, MHD_stop_daemon};
  std::array<Queue, 3> queues_{{{.most_bytes = short_bytes, .most_in_hand = 320, .workers = Workers(64)},
                                {.most_bytes = long_bytes, .most_in_hand = 128, .workers = Workers(32)},
                                {.most_bytes = SIZE_MAX, .most_in_hand = 8, .workers = Workers(8)}}};
};

}  // namespace

void serve_http(File socket, Responder& responder, const std::atomic<int>& stops) {
  HttpServer(std::move(socket), responder).run(stops);
}

}  // namespace nmt::server
