#include "server/documents.h"

#include <cmath>
#include <utility>

#include "base/clock.h"
#include "server/ids.h"
#include "text/unicode.h"

namespace nmt::server {

constexpr size_t most_waiting = 16, most_documents = 1000, most_document_bytes = 256 << 20;
constexpr double kept_seconds = 1800;

namespace {

size_t result_bytes(const Documents::Job& job) {
  try {
    return job.outcome.get().text.size();
  } catch (const std::exception&) {
    return 0;
  }
}

}  // namespace

bool Documents::Job::wait(double seconds, const std::stop_token& client) const {
  for (const double end = steady_seconds() + seconds; steady_seconds() < end && !client.stop_requested();) {
    if (outcome.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready) return true;
  }
  return false;
}

// A browser must save it, and never show it as a page of this server.
HttpResponse Documents::Job::download() const {
  std::string escaped;
  for (const char byte : name) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '.' || byte == '-';
    escaped += is_plain ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return {.body = outcome.get().text,
          .type = "application/octet-stream",
          .headers = {{"Content-Disposition", "attachment; filename*=UTF-8''" + escaped}}};
}

Documents::~Documents() {
  const std::lock_guard lock(mutex_);
  for (auto& [id, kept] : kept_) kept.job.stop.request_stop();
}

std::string Documents::start(const std::string& name, const std::string& bytes, Order order) {
  translator_.check(order);
  Job job{text::repair_utf8(name.substr(name.find_last_of("/\\") + 1)), random_id()};
  if (job.name.empty() || job.name.size() > 255)
    refuse(400, "the file needs a name of up to 255 bytes, such as a.docx");
  order.stop = job.stop.get_token();
  const auto task =
      std::make_shared<std::packaged_task<Answer()>>([this, name = job.name, own = bytes, order]() mutable {
        return translator_.translate_file(name, std::exchange(own, {}), order);
      });
  job.outcome = task->get_future();

  const std::lock_guard lock(mutex_);
  const bool is_crowded = kept_.size() >= 32;
  std::erase_if(kept_, [&](const auto& entry) {
    const Kept& kept = entry.second;
    return kept.expiry < steady_seconds() || (kept.is_fetched && (is_crowded || kept.bytes > 1 << 20));
  });
  size_t waiting = 0, total = bytes.size();
  for (const auto& [id, kept] : kept_) waiting += std::isinf(kept.expiry) ? 1 : 0, total += kept.bytes;
  if (waiting >= most_waiting || kept_.size() >= most_documents || total > most_document_bytes)
    refuse(429, "the server holds too many files; fetch some, or try again later");
  std::string id = random_id();
  workers_.add([this, task, id] {
    (*task)();
    const std::lock_guard done(mutex_);
    if (!kept_.contains(id)) return;
    Kept& kept = kept_.at(id);
    kept.expiry = steady_seconds() + kept_seconds;
    kept.bytes = result_bytes(kept.job);  // far more, if it came compressed
  });
  kept_[id] = {std::move(job), bytes.size(), HUGE_VAL};
  return id;
}

Documents::Job Documents::find(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (!kept_.contains(id) || kept_.at(id).expiry < steady_seconds())
    refuse(404, "there is no such file; it may have been fetched already, or be over {} minutes old",
           kept_seconds / 60);
  return kept_.at(id).job;
}

void Documents::mark_fetched(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (kept_.contains(id)) kept_.at(id).is_fetched = true;
}

void Documents::remove(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (auto entry = kept_.extract(id)) entry.mapped().job.stop.request_stop();
}

}  // namespace nmt::server
