#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"
#include "base/time.h"

struct sqlite3_stmt;

namespace pilotlight::store {

// One connection to an SQLite file with a rollback journal, for one thread at a time.
//
// A missing file is kNotFound, a damaged one kDamaged, and a full disk or a lock that does not
// come free kUnavailable. Messages name the file.
class Database {
 public:
  enum class Mode {
    kRead,     // Also finishes the rollback that a killed writer left, on a copy if it must.
    kDurable,  // A commit survives a power cut.
    kScratch,  // No journal and no syncing, for a file that counts only once it is whole.
  };

  struct Blob {
    std::string_view bytes;
  };
  using Parameter = std::variant<std::int64_t, std::string_view, Blob, Time>;
  using Parameters = std::initializer_list<Parameter>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::int64_t Integer(int column) const;
    std::string_view Bytes(int column) const;  // Valid until the next row.
    TimeRange Range(int column) const;         // From this column and the next.

   private:
    sqlite3_stmt* statement_;
  };

  // The file must exist. For writing, no part of `path` may be a link.
  static Result<Database> Open(const std::string& path, Mode mode);

  Database(Database&&) noexcept;
  Database& operator=(Database&&) noexcept;
  ~Database();

  // `sql` is one statement and a literal; it is prepared once.
  Result<> Each(const char* sql, Parameters parameters, const std::function<void(Row)>& visit);
  // Stops at the first row for which `visit` fails.
  Result<> TryEach(const char* sql, Parameters parameters,
                   const std::function<Result<>(Row)>& visit);
  Result<> Run(const char* sql, Parameters parameters = {});
  // Gives the id of the new row.
  Result<std::int64_t> Insert(const char* sql, Parameters parameters);
  // The first column of the last row, or zero.
  Result<std::int64_t> Integer(const char* sql, Parameters parameters = {});
  Result<> RunScript(const std::string& sql);

  // Commits if `body` succeeds. A reader keeps the writer waiting, so its bodies must be short.
  Result<> Transaction(const std::function<Result<>()>& body);

  const std::string& path() const;
  std::unexpected<Error> Damaged(std::string_view how);
  // Whether any call has found this file damaged.
  bool damaged() const;

 private:
  struct Connection;
  explicit Database(std::unique_ptr<Connection> connection);
  static Result<Database> Connect(const std::string& path, Mode mode);
  static Result<Database> ConnectToCopy(const std::string& path);

  std::unique_ptr<Connection> connection_;
};

}  // namespace pilotlight::store
