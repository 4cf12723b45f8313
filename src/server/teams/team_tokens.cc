#include "server/teams/team_tokens.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "profile/tenant.h"
#include "store/rollup_rule.h"

namespace pilotlight {
namespace {

Result<TeamToken> ParseLine(std::string_view line) {
  static const RE2 form(R"(([!-~]+)\s+(read|write|read,write)\s+(\{.*\}))");
  TeamToken team;
  std::string rights;
  std::string selector;
  if (!RE2::FullMatch(std::string(line), form, &team.token, &rights, &selector)) {
    return Fail(
        R"(write a token, its rights and a selector: TOKEN read,write {{namespace="shop"}})");
  }
  team.reads = rights.contains("read");
  team.writes = rights.contains("write");
  ASSIGN_OR_RETURN(team.scope, Selector::Parse(selector));
  bool has_condition = false;
  bool needs_label = false;
  for (Matcher& matcher : team.scope.matchers) {
    if (store::IsShortLived(matcher.name())) {
      return Fail("old samples lose the label {}, so it cannot limit a token; use one that stays",
                  matcher.name());
    }
    if (matcher.name() != labels::kTenant) {
      has_condition = true;
      needs_label |= !matcher.Matches("");
    } else if (matcher.value() == kDefaultTenant) {
      ASSIGN_OR_RETURN(matcher, Matcher::Make(labels::kTenant, matcher.op(), ""));
    }
  }
  if (has_condition && !needs_label) {
    return Fail(
        R"(this selects any team's samples that lack their labels; add a condition such as namespace!="")");
  }
  return team;
}

}  // namespace

Result<std::vector<TeamToken>> ParseTeamTokens(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const char line_end = text.contains('\n') ? '\n' : '\r';
  std::vector<TeamToken> teams;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = Trim(TakeUntil(text, line_end));
    if (line.empty() || line.starts_with('#')) continue;
    Result<TeamToken> team = ParseLine(line);
    if (team && std::ranges::count(teams, team->token, &TeamToken::token) != 0) {
      team = Fail("an earlier line has this token; give each its own");
    }
    if (!team) return Fail(team.error().While(fmt::format("line {}", number)));
    teams.push_back(*std::move(team));
  }
  return teams;
}

}  // namespace pilotlight
