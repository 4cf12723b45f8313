#include "server/router.h"

namespace pilotlight {

Route& Router::Get(std::string_view path, Access access, Route::Handler handler) {
  return paths_[std::string(path)]["GET"] = {access, std::move(handler)};
}

Route& Router::Post(std::string_view path, Access access, Route::Handler handler) {
  return paths_[std::string(path)]["POST"] = {access, std::move(handler)};
}

void Router::ReplaceQueries(const Route::Handler& handler) {
  for (auto& [path, routes] : paths_) {
    for (auto& [method, route] : routes) {
      if (route.is_query) route.handler = handler;
    }
  }
}

const Route* Router::Find(std::string_view method, std::string_view path) const {
  const auto routes = paths_.find(path);
  if (routes == paths_.end()) return nullptr;
  const auto route = routes->second.find(method == "HEAD" ? "GET" : method);
  return route == routes->second.end() ? nullptr : &route->second;
}

std::string Router::MethodsOf(std::string_view path) const {
  std::string methods;
  if (const auto routes = paths_.find(path); routes != paths_.end()) {
    for (const auto& [method, route] : routes->second) {
      methods += methods.empty() ? method : ", " + method;
    }
  }
  return methods;
}

}  // namespace pilotlight
