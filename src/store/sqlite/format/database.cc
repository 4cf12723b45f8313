#include "store/sqlite/format/database.h"

#include <sqlite3.h>

#include <cerrno>
#include <cstdlib>
#include <map>
#include <thread>

#include "store/sqlite/format/files.h"

namespace pilotlight::store {
namespace {

// SQLite's own handler backs off to 100 ms, and so would seldom hit the gaps between the commits
// of a busy writer.
int WaitForLock(void* /*context*/, int attempts) {
  constexpr int kAttempts = 20'000;
  std::this_thread::sleep_for(500us);
  return attempts < kAttempts ? 1 : 0;
}

int Bind(sqlite3_stmt* statement, int at, const Database::Parameter& parameter) {
  // A null pointer would bind NULL.
  const auto start = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
  if (const auto* text = std::get_if<std::string_view>(&parameter)) {
    return sqlite3_bind_text64(statement, at, start(*text), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  if (const auto* blob = std::get_if<Database::Blob>(&parameter)) {
    return sqlite3_bind_blob64(statement, at, start(blob->bytes), blob->bytes.size(),
                               SQLITE_STATIC);
  }
  const auto* time = std::get_if<Time>(&parameter);
  return sqlite3_bind_int64(statement, at,
                            time != nullptr ? ToNanos(*time) : std::get<std::int64_t>(parameter));
}

}  // namespace

struct Database::Connection {
  ~Connection() {
    for (const auto& [sql, statement] : statements) sqlite3_finalize(statement);
    // Takes the idle journal away, so that the file stands alone.
    if (mode == Mode::kDurable && handle != nullptr) {
      sqlite3_busy_handler(handle, nullptr, nullptr);
      sqlite3_exec(handle, "PRAGMA journal_mode = DELETE", nullptr, nullptr, nullptr);
    }
    sqlite3_close(handle);
  }

  std::unexpected<Error> Damaged(std::string_view how) {
    damaged = true;
    return Fail(ErrorCode::kDamaged, "{} is damaged: {}", path, how);
  }

  std::unexpected<Error> Failure(int status) {
    const int number = sqlite3_system_errno(handle);
    const std::string_view verb = mode == Mode::kRead ? "read" : "write";
    switch (status & 0xff) {
      case SQLITE_FULL:
        return FileError(ENOSPC, verb, path);
      case SQLITE_BUSY:
      case SQLITE_LOCKED:
        return Fail(ErrorCode::kUnavailable,
                    "cannot {} {}: another process keeps it locked; let that one finish", verb,
                    path);
      case SQLITE_CANTOPEN:
      case SQLITE_IOERR:
        return FileError(number != 0 ? number : EIO, verb, path);
      case SQLITE_READONLY:
      case SQLITE_PERM:
        return FileError(status == SQLITE_READONLY_DBMOVED ? ENOENT : EACCES, verb, path);
      case SQLITE_NOMEM:
        return FileError(ENOMEM, verb, path);
      case SQLITE_TOOBIG:
        return Fail(ErrorCode::kTooLarge, "cannot {} {}: an entry is too large", verb, path);
      default:
        return Damaged(sqlite3_errmsg(handle));
    }
  }

  std::string path;
  Mode mode;
  bool damaged = false;
  sqlite3* handle = nullptr;
  std::map<const char*, sqlite3_stmt*> statements;
};

Database::Database(std::unique_ptr<Connection> connection) : connection_(std::move(connection)) {}
Database::Database(Database&&) noexcept = default;
Database& Database::operator=(Database&&) noexcept = default;
Database::~Database() = default;

Result<Database> Database::Connect(const std::string& path, Mode mode) {
  if (mode == Mode::kDurable) RETURN_IF_ERROR(ClaimJournal(path));
  Database database(std::make_unique<Connection>(path, mode));
  sqlite3*& handle = database.connection_->handle;
  // SQLite reads "file:x" and ":memory:" as other than file names.
  const std::string name = path.starts_with('/') ? path : "./" + path;
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE |
                    (mode == Mode::kRead ? 0 : SQLITE_OPEN_NOFOLLOW);
  if (const int status = sqlite3_open_v2(name.c_str(), &handle, flags, nullptr); status != 0) {
    return database.connection_->Failure(status);
  }
  sqlite3_busy_handler(handle, WaitForLock, nullptr);
  // A recording may come from anyone, and its schema must not get to run anything.
  for (const int feature : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER,
                            SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
    sqlite3_db_config(handle, feature, 0, nullptr);
  }
  sqlite3_drop_modules(handle, nullptr);
  RETURN_IF_ERROR(database.RunScript(
      mode == Mode::kRead ? "PRAGMA query_only = ON; PRAGMA cell_size_check = ON;"
                            "PRAGMA schema_version"
      : mode == Mode::kDurable
          ? "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF"
          : "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY"));
  return database;
}

Result<Database> Database::ConnectToCopy(const std::string& path) {
  const char* temporary = std::getenv("TMPDIR");
  std::string directory =
      fmt::format("{}/pilotlight-XXXXXX", temporary != nullptr ? temporary : "/tmp");
  if (mkdtemp(directory.data()) == nullptr) return FileError(errno, "create", directory);
  const std::string copy = directory + "/copy";
  auto database = [&]() -> Result<Database> {
    RETURN_IF_ERROR(CopyFile(JournalOf(path), JournalOf(copy)));
    RETURN_IF_ERROR(CopyFile(path, copy));
    return Connect(copy, Mode::kRead);
  }();
  RemoveDatabase(copy);  // An open connection goes on reading it.
  rmdir(directory.c_str());
  if (database) database->connection_->path = path;
  return database;
}

Result<Database> Database::Open(const std::string& path, Mode mode) {
  auto database = Connect(path, mode);
  if (database || mode != Mode::kRead || FileSize(JournalOf(path)) == 0) return database;
  const bool cannot_roll_back =
      database.error().code == ErrorCode::kDenied && access(path.c_str(), R_OK) == 0;
  return cannot_roll_back ? ConnectToCopy(path) : std::move(database);
}

Result<> Database::Each(const char* sql, Parameters parameters,
                        const std::function<void(Row)>& visit) {
  sqlite3_stmt*& statement = connection_->statements[sql];
  int status = SQLITE_OK;
  if (statement == nullptr) {
    status = sqlite3_prepare_v2(connection_->handle, sql, -1, &statement, nullptr);
  }
  for (int at = 1; const Parameter& parameter : parameters) {
    if (status == SQLITE_OK) status = Bind(statement, at++, parameter);
  }
  if (status == SQLITE_OK) {
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) visit(Row(statement));
  }
  Result<> result = status == SQLITE_DONE ? Result<>() : connection_->Failure(status);
  sqlite3_reset(statement);
  return result;
}

Result<> Database::TryEach(const char* sql, Parameters parameters,
                           const std::function<Result<>(Row)>& visit) {
  Result<> result;
  RETURN_IF_ERROR(Each(sql, parameters, [&](Row row) {
    if (result) result = visit(row);
  }));
  return result;
}

Result<> Database::Run(const char* sql, Parameters parameters) {
  return Each(sql, parameters, [](Row) {});
}

Result<std::int64_t> Database::Insert(const char* sql, Parameters parameters) {
  RETURN_IF_ERROR(Run(sql, parameters));
  return sqlite3_last_insert_rowid(connection_->handle);
}

Result<std::int64_t> Database::Integer(const char* sql, Parameters parameters) {
  std::int64_t value = 0;
  RETURN_IF_ERROR(Each(sql, parameters, [&](Row row) { value = row.Integer(0); }));
  return value;
}

Result<> Database::RunScript(const std::string& sql) {
  const int status = sqlite3_exec(connection_->handle, sql.c_str(), nullptr, nullptr, nullptr);
  return status == SQLITE_OK ? Result<>() : connection_->Failure(status);
}

Result<> Database::Transaction(const std::function<Result<>()>& body) {
  if (sqlite3_get_autocommit(connection_->handle) == 0) return body();
  RETURN_IF_ERROR(Run(connection_->mode == Mode::kRead ? "BEGIN" : "BEGIN IMMEDIATE"));
  Result<> result = body();
  if (result) result = Run("COMMIT");
  if (sqlite3_get_autocommit(connection_->handle) == 0) std::ignore = Run("ROLLBACK");
  return result;
}

const std::string& Database::path() const { return connection_->path; }

std::unexpected<Error> Database::Damaged(std::string_view how) { return connection_->Damaged(how); }

bool Database::damaged() const { return connection_->damaged; }

std::int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Row::Bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

TimeRange Database::Row::Range(int column) const {
  return {TimeFromNanos(Integer(column)), TimeFromNanos(Integer(column + 1))};
}

}  // namespace pilotlight::store
