#pragma once

// The files that web/build.js makes, as assets.S embeds them. Each ends in a zero byte.

// NOLINTBEGIN(readability-identifier-naming): assets.S defines them.
extern "C" {
extern const char pilotlight_index_html[];
extern const char pilotlight_app_js[];
extern const char pilotlight_app_css[];
extern const char pilotlight_icon_svg[];
extern const char pilotlight_report_head_html[];
}
// NOLINTEND(readability-identifier-naming)
