// The glossaries that clients keep on a server.
#pragma once

#include <map>

#include "checkpoint/traits.h"
#include "memory/glossary.h"
#include "server/store.h"

namespace nmt::server {

// The terms for one pair of languages. Copies are cheap.
class Dictionary {
 public:
  // The format is tsv or csv. Refuses a row that is no term.
  Dictionary(const checkpoint::Languages& pair, std::string_view entries, std::string_view format);

  // With further terms, which replace those with their sources.
  Dictionary merged(const Dictionary& further) const;
  bool is_for(const checkpoint::Languages& pair) const;

  checkpoint::Languages languages;
  struct Content {
    std::string tsv;
    size_t count = 0;
    memory::Glossary glossary;
  };
  std::shared_ptr<const Content> content;
};

struct ClientGlossary {
  std::string id, name, created;
  std::vector<Dictionary> dictionaries;

  // Refuses languages that it lacks.
  const Dictionary& dictionary(const checkpoint::Languages& languages) const;
  size_t bytes() const;
};

// Any threads may call it. An id that it does not have is refused.
class Glossaries {
 public:
  explicit Glossaries(Store& store);

  std::vector<ClientGlossary> all() const;
  ClientGlossary get(const std::string& id) const;
  // Each of these is on the disk when it returns. With an empty id, a new glossary is changed.
  ClientGlossary change(const std::string& id, const std::function<void(ClientGlossary&)>& edit);
  void remove(const std::string& id);

 private:
  const ClientGlossary& at(const std::string& id) const;

  Store& store_;
  mutable std::mutex mutex_;
  std::map<std::string, ClientGlossary> all_;
};

}  // namespace nmt::server
