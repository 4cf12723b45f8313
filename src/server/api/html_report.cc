#include "server/api/html_report.h"

#include "analysis/call_tree.h"
#include "analysis/check/check.h"
#include "analysis/top.h"
#include "base/text.h"
#include "server/api/assets.h"

namespace pilotlight {
namespace {

Result<Exported> WriteReport(const Profile& profile, const WriteOptions& options) {
  // About 25 MB, past which a browser is slow to open the file.
  constexpr std::size_t kMostNodes = 250'000;
  CallTree tree = BuildTree(profile, {.max_nodes = kMostNodes});
  if (tree.nodes.size() == kMostNodes) {
    tree.notes.push_back(
        fmt::format("this report holds the {} largest frames; 'pilotlight view' has all",
                    FormatCount(kMostNodes)));
  }
  JsonWriter json;
  json.BeginObject().Field("title", options.title);
  WriteJson(json.Key("tree"), tree);
  WriteJson(json.Key("top"), ComputeTop(profile));
  WriteJson(json.Key("check"), *options.check);
  // The head ends inside a script element. The writer escapes '<', so no name can close it.
  return Exported{pilotlight_report_head_html + json.EndObject().Take() + "</script>\n"};
}

}  // namespace

const OutputFormats& AllOutputFormats() {
  static const OutputFormats formats{{"html", ".html", "text/html", OutputFormat::Detail::kStacks,
                                      WriteReport, /*shows_check=*/true}};
  return formats;
}

}  // namespace pilotlight
