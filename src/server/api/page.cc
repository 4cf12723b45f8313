#include <array>

#include "base/hash.h"
#include "page/assets.h"
#include "server/api/routes.h"

namespace pilotlight {
namespace {

// The page loads nothing from elsewhere, runs no inline code, and cannot turn text into markup.
constexpr std::string_view kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

struct Asset {
  std::string_view path;
  std::string_view media_type;
  std::string_view body;
};

net::Response Serve(const Asset& asset, std::string_view tag, const net::Request& request) {
  const bool unchanged = request.headers.Get("if-none-match") == tag;
  net::Response response = net::Response::Of(
      asset.media_type, unchanged ? "" : std::string(asset.body), unchanged ? 304 : 200);
  response.headers.Set("content-security-policy", kPolicy);
  // Browsers ask each time whether it changed, so an upgrade shows at once.
  response.headers.Set("cache-control", "no-cache");
  response.headers.Set("etag", tag);
  return response;
}

}  // namespace

void AddPageRoutes(Router& router) {
  const auto assets = std::to_array<Asset>({
      {"/", "text/html; charset=utf-8", pilotlight_index_html},
      {"/assets/app.js", "text/javascript; charset=utf-8", pilotlight_app_js},
      {"/assets/app.css", "text/css; charset=utf-8", pilotlight_app_css},
      {"/assets/icon.svg", "image/svg+xml", pilotlight_icon_svg},
  });
  for (const Asset& asset : assets) {
    const std::string tag = fmt::format("W/\"{:x}\"", Hash64(asset.body));
    router.Get(asset.path, Access::kOpen,
               [asset, tag](const net::Request& request) { return Serve(asset, tag, request); });
  }
}

}  // namespace pilotlight
