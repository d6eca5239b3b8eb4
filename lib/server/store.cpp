#include "server/store.h"

#include <fcntl.h>
#include <sqlite3.h>

#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/strings.h"
#include "base/version.h"

namespace nmt::server {

constexpr int store_version = 1;

Store::Store(const std::string& folder) : path_(join_path(folder, "state.sqlite")), database_(nullptr, sqlite3_close) {
  make_folders(folder);
  // It holds users' text, so only its owner may read it. SQLite gives its journal the same mode.
  if (File(open(path_.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600), path_).descriptor() < 0) fail_system("open", path_);
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(path_.c_str(), &opened);
  database_.reset(opened);
  if (status != SQLITE_OK) fail("cannot open {}: {}", path_, sqlite3_errstr(status));
  run("PRAGMA locking_mode = EXCLUSIVE");
  run("PRAGMA user_version", {}, [&](Row row) {
    if (row[0] != "0") check_format_version(path_, "state", to_number<int64_t>(row[0]).value_or(0), store_version);
  });
  run("PRAGMA journal_mode = WAL");
  run("PRAGMA synchronous = FULL");
  run("BEGIN EXCLUSIVE");
  run("CREATE TABLE IF NOT EXISTS corrections (source_language, target_language, source, target, time,"
      " UNIQUE (source_language, target_language, source))");
  run("CREATE TABLE IF NOT EXISTS glossaries (id PRIMARY KEY, content)");
  run(fmt::format("PRAGMA user_version = {}", store_version));
  run("COMMIT");
}

void Store::run(std::string_view sql, std::initializer_list<std::string_view> values,
                const std::function<void(Row)>& visit) {
  const std::lock_guard lock(mutex_);
  sqlite3_stmt* statement = nullptr;
  int status = sqlite3_prepare_v2(database_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owned(statement, sqlite3_finalize);
  for (int place = 0; const std::string_view value : values) {
    if (status == SQLITE_OK)
      status = sqlite3_bind_text(statement, ++place, value.data(), static_cast<int>(value.size()), SQLITE_STATIC);
  }
  while ((status == SQLITE_OK || status == SQLITE_ROW) && (status = sqlite3_step(statement)) == SQLITE_ROW) {
    std::vector<std::string_view> row;
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      const auto* const text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
      row.emplace_back(text, sqlite3_column_bytes(statement, column));
    }
    if (visit) visit(row);
  }
  if (status == SQLITE_BUSY) fail("{} is in use by another server; stop that, or give each its own folder", path_);
  if (status != SQLITE_DONE) fail(store_failed, "cannot use {}: {}", path_, sqlite3_errstr(status));
}

void Store::add_correction(const Correction& correction) {
  run("REPLACE INTO corrections VALUES (?, ?, ?, ?, strftime('%Y%m%dT%H%M%SZ'))",
      {correction.source_language, correction.target_language, correction.source, correction.target});
}

void Store::visit_corrections(const std::function<void(const Correction&)>& visit) {
  run("SELECT source_language, target_language, source, target, time FROM corrections ORDER BY rowid", {},
      [&](Row row) {
        visit({row[0], row[1], row[2], row[3], row[4]});
      });
}

void Store::put_glossary(std::string_view id, std::string_view content) {
  run("REPLACE INTO glossaries VALUES (?, ?)", {id, content});
}

void Store::remove_glossary(std::string_view id) { run("DELETE FROM glossaries WHERE id = ?", {id}); }

void Store::visit_glossaries(const std::function<void(std::string_view)>& visit) {
  run("SELECT content FROM glossaries", {}, [&](Row row) { visit(row[0]); });
}

}  // namespace nmt::server
