// The files that clients have sent, until their translations are fetched.
#pragma once

#include <future>

#include "server/http.h"
#include "server/translator.h"
#include "server/workers.h"

namespace nmt::server {

// Any threads may call it. They are kept in memory, for a while.
class Documents {
 public:
  struct Job {
    std::string name;
    std::string key;                     // a second secret, beside its id
    std::shared_future<Answer> outcome;  // may throw as Translator::translate_file() does
    std::stop_source stop;

    bool is_done() const { return outcome.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }
    // False if it takes longer, or the client goes.
    bool wait(double seconds, const std::stop_token& client) const;
    // Once it is done.
    HttpResponse download() const;
  };

  explicit Documents(Translator& translator) : translator_(translator) {}
  // Cancels all.
  ~Documents();

  // Returns its id.
  std::string start(const std::string& name, const std::string& bytes, Order order);
  // Refuses one that is not there.
  Job find(const std::string& id);
  // It can still be fetched again, until its room is needed.
  void mark_fetched(const std::string& id);
  void remove(const std::string& id);

 private:
  struct Kept {
    Job job;
    size_t bytes;
    double expiry;  // infinite until it is done
    bool is_fetched = false;
  };

  Translator& translator_;
  std::mutex mutex_;
  std::map<std::string, Kept> kept_;
  Workers workers_{4};
};

}  // namespace nmt::server
