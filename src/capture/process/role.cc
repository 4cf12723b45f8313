#include "capture/process/role.h"

#include <array>

#include "capture/process/project_name.h"
#include "capture/process/words.h"

namespace pilotlight {
namespace {

using namespace std::string_view_literals;

constexpr std::array kPostgresRoles{"walwriter"sv,
                                    "logger"sv,
                                    "archiver"sv,
                                    "autovacuum launcher"sv,
                                    "autovacuum worker"sv,
                                    "background writer"sv,
                                    "checkpointer"sv,
                                    "io worker"sv,
                                    "logical replication launcher"sv,
                                    "parallel worker"sv,
                                    "slotsync worker"sv,
                                    "startup"sv,
                                    "stats collector"sv,
                                    "walreceiver"sv,
                                    "walsummarizer"sv};

// "postgres: [CLUSTER: ]ROLE ACTIVITY", or for a client "... USER DATABASE HOST(PORT) ACTIVITY".
std::string_view PostgresRole(std::string_view title) {
  if (!title.starts_with("postgres: ")) return {};
  std::vector<std::string_view> words = SplitText(title, ' ');
  words.erase(words.begin(), words.begin() + (words.size() > 1 && words[1].ends_with(':') ? 2 : 1));
  if (words.empty()) return {};
  if (words[0] == "walsender" && words.size() > 2) return "walsender";
  if (words.size() > 2 && (words[2] == "[local]" || words[2].ends_with(')'))) {
    return "client backend";
  }
  title.remove_prefix(words[0].data() - title.data());
  for (const std::string_view role : kPostgresRoles) {
    if (title.starts_with(role)) return role;
  }
  return title.starts_with("logical replication") ? "logical replication worker"
                                                  : "background worker";
}

std::string_view NginxRole(std::string_view title) {
  for (const std::string_view role : {"master", "worker", "cache manager", "cache loader"}) {
    if (title.starts_with(fmt::format("nginx: {} process", role))) return role;
  }
  return {};
}

Role FpmRole(std::string_view title) {
  constexpr std::string_view kPool = "php-fpm: pool ";
  if (title.starts_with("php-fpm: master process")) return {"master"};
  if (!title.starts_with(kPool)) return {};
  const std::string_view pool = Trim(title.substr(kPool.size()));
  return {"worker", IsPlainName(pool) && !IsGenericName(pool) ? std::string(pool) : ""};
}

}  // namespace

bool HasRoles(std::string_view exe, std::string_view script, std::string_view command_line) {
  return Lists("postgres postmaster nginx", exe) || exe.starts_with("php-fpm") ||
         Lists("gunicorn gunicorn3 puma", script) || command_line.starts_with("gunicorn: ") ||
         command_line.starts_with("puma ") || command_line.starts_with("puma: ");
}

Role RoleOf(std::string_view exe, std::string_view command_line, std::string_view parents) {
  if (command_line.empty()) return {};
  // A child has its parent's title until it sets its own.
  const bool is_inherited = command_line == parents;
  const std::string_view title = command_line.substr(0, command_line.find('\0'));
  if (exe == "nginx") return {is_inherited ? "" : NginxRole(title)};
  if (exe.starts_with("php-fpm")) return is_inherited ? Role() : FpmRole(title);
  if (exe.starts_with("post")) {
    const bool is_first = parents.empty() && !title.starts_with("postgres: ");
    return {is_first ? "postmaster" : PostgresRole(title)};
  }
  const bool is_worker = is_inherited || title.starts_with("gunicorn: worker") ||
                         title.starts_with("puma: cluster worker");
  return {is_worker ? "worker" : "master"};
}

}  // namespace pilotlight
