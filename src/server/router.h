#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/message.h"
#include "profile/sink.h"
#include "profile/source.h"

namespace pilotlight {

// What the routes answer from. Its referents outlive the router.
struct Backend {
  Source& source;
  Sink* sink = nullptr;  // None when a file or store is only viewed.
  std::string title;     // The name of the file that is viewed; empty for a live server.
};

// What a client must be allowed to do.
enum class Access { kOpen, kRead, kWrite };

struct Route {
  // Runs on many threads at once, after the access check, with the body decompressed. It should
  // pass `request.cancel` on to its queries. An error is answered as in net/status.h.
  using Handler = std::function<Result<net::Response>(const net::Request& request)>;

  Access access = Access::kRead;
  Handler handler;
};

// Routes by method and exact path. GET routes answer HEAD too.
class Router {
 public:
  void Get(std::string_view path, Access access, Route::Handler handler);
  void Post(std::string_view path, Access access, Route::Handler handler);

  const Route* Find(std::string_view method, std::string_view path) const;
  // "GET, POST", or empty if the path has no route.
  std::string MethodsOf(std::string_view path) const;

 private:
  using RoutesByMethod = std::map<std::string, Route, std::less<>>;
  std::map<std::string, RoutesByMethod, std::less<>> paths_;
};

}  // namespace pilotlight
