#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/message.h"
#include "net/status.h"
#include "profile/selector.h"

namespace pilotlight {

// What a client must be allowed to do.
enum class Access { kOpen, kRead, kWrite };

struct Route {
  // Runs on many threads at once, after the access check, and should pass `request.cancel` on to
  // its queries. A reading route gets its body decompressed; a writing one goes through Ingester.
  using Handler = std::function<Result<net::Response>(const net::Request& request)>;

  Access access = Access::kRead;
  Handler handler;
  // Reading routes wait for their turn among the queries, unless they clear this.
  bool is_query = access == Access::kRead;
  // For a protocol whose errors do not look like net::ErrorResponse's.
  net::Response (*format_error)(const net::Request&, net::Status,
                                std::string_view message) = nullptr;
};

// Routes by method and exact path. GET routes answer HEAD too.
class Router {
 public:
  Route& Get(std::string_view path, Access access, Route::Handler handler);
  Route& Post(std::string_view path, Access access, Route::Handler handler);

  // Gives every query route this handler in place of its own.
  void ReplaceQueries(const Route::Handler& handler);

  // The same routes, on only the samples that a selector selects. It outlives the handlers.
  std::function<std::shared_ptr<const Router>(const Selector& scope)> within;

  const Route* Find(std::string_view method, std::string_view path) const;
  // "GET, POST", or empty if the path has no route.
  std::string MethodsOf(std::string_view path) const;

 private:
  using RoutesByMethod = std::map<std::string, Route, std::less<>>;
  std::map<std::string, RoutesByMethod, std::less<>> paths_;
};

}  // namespace pilotlight
