#include "cli/serving/store_flags.h"

#include <cstdlib>

#include "base/text.h"
#include "daemon/directories.h"

namespace pilotlight {
namespace {

Result<Duration> ParseRetention(const std::string& text) {
  ASSIGN_OR_RETURN(const Duration span, ParseDuration(text));
  if (span > Duration::zero()) return span;
  return Fail(ErrorCode::kUsage, "'{}' would keep nothing; give a time such as 90d", text);
}

}  // namespace

void StoreFlags::Declare(Flags& flags) {
  flags
      .Add("--data", "DIR",
           "The store (default: /var/lib/pilotlight for root, else ~/.local/share/pilotlight)",
           data)
      .choice = "store";
  flags.AddParsed("--retention", "DURATION",
                  "How long history is kept (default: as before, or 90d)", options.retention,
                  ParseRetention);
  flags.AddParsed("--raw-retention", "DURATION",
                  "How long samples keep their own time and thread (default: as before, or 3d)",
                  options.raw_retention, ParseDuration);
  flags.AddParsed("--max-disk", "SIZE",
                  "Drop the oldest history past this size, such as 20G; 0 lifts the limit",
                  options.max_disk, ParseBytes);
  flags
      .Add("--clickhouse", "URL", "Keep history in ClickHouse, such as http://localhost:8123",
           clickhouse.urls)
      .choice = "store";
  flags.Add("--cluster", "NAME", "Spread it over this ClickHouse cluster", clickhouse.cluster);
  flags.Add("--clickhouse-database", "NAME", "Its database (default: pilotlight)",
            clickhouse.database);
  flags.Add("--clickhouse-ca-file", "FILE", "Trust these certificates for ClickHouse",
            clickhouse.ca_file);
}

Result<std::unique_ptr<Store>> StoreFlags::Open() const {
  if (!clickhouse.urls.empty()) {
    if (!data.empty() || options.max_disk) {
      return Fail(
          ErrorCode::kUsage,
          "--data and --max-disk are for the embedded store; leave them out with --clickhouse");
    }
    ClickHouseOptions chosen = clickhouse;
    chosen.retention = options.retention;
    chosen.raw_retention = options.raw_retention;
    // A password on the command line would show in `ps`.
    if (const char* password = std::getenv("PILOTLIGHT_CLICKHOUSE_PASSWORD")) {
      chosen.password = password;
    }
    return OpenClickHouse(std::move(chosen));
  }
  if (!clickhouse.cluster.empty()) {
    return Fail(ErrorCode::kUsage, "--cluster names a ClickHouse cluster; add --clickhouse URL");
  }
  ASSIGN_OR_RETURN(const std::string directory, data.empty() ? DefaultDataDirectory() : data);
  return OpenStore(directory, options);
}

}  // namespace pilotlight
