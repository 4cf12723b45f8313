#include <gmock/gmock.h>

#include <array>
#include <fstream>

#include "base/testing/support.h"
#include "cli/usage/config_file.h"
#include "cli/usage/settings.h"
#include "cli/usage/suggestion.h"

namespace pilotlight {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class ConfigTest : public testing::Test {
 protected:
  std::string Write(std::string_view text, std::string_view name = "a.conf") const {
    std::ofstream(folder / name) << text;
    return folder / name;
  }

  // "a.conf:2 [section] name=value" for each setting.
  std::vector<std::string> Read(const std::string& path) const {
    std::vector<std::string> shown;
    for (const auto& [place, section, name, value] : Must(ReadConfig(path))) {
      shown.push_back(fmt::format("{} [{}] {}={}", place.substr(folder.path().size() + 1), section,
                                  name, value));
    }
    return shown;
  }

  TempDir folder;
};

TEST_F(ConfigTest, AnyLineEndsAndEncodingGiveTheSameSettings) {
  const std::string plain = "# One.\na = 1\n\n[up]\n; Two.\nb = 2\n";
  std::string utf16 = "\xff\xfe";
  for (const char letter : plain) utf16 += {letter, '\0'};
  for (const std::string& text :
       {plain, "\xef\xbb\xbf" + plain, utf16, "# One.\ra = 1\r\r[up]\r; Two.\rb = 2\r"s,
        "# One.\r\na = 1\r\n\r\n[up]\r\n; Two.\r\nb = 2"s,
        "# One.\ra = 1\n\r\n[ up ]\n; Two.\rb = 2\n"s}) {
    EXPECT_THAT(Read(Write(text)), ElementsAre("a.conf:2 [] a=1", "a.conf:6 [up] b=2")) << text;
  }
}

TEST_F(ConfigTest, AValueIsAllTheRestOfItsLine) {
  for (const char* value : {"http://u:p#;@h/?a=b", "[::1]:4040", "a b, c", "it's", "\"", ""}) {
    EXPECT_EQ(Must(ReadConfig(Write("a.b = "s + value))).at(0).value, value);
  }
  EXPECT_THAT(Read(Write("a = \" #b \"\na='c'")),
              ElementsAre("a.conf:1 [] a= #b ", "a.conf:2 [] a=c"));
}

TEST_F(ConfigTest, ALineThatIsNoSettingIsRefused) {
  for (const char* line : {"x", "=", "[]", "[up", "[default]", "[up] all", "listen :4040"}) {
    EXPECT_TRUE(FailsWith(ReadConfig(Write("\n"s + line)), "a.conf:2: not a setting")) << line;
  }
  for (const char* line : {"data = /a # b", "data = \"/a\"\t# b", "data = # b"}) {
    EXPECT_TRUE(FailsWith(ReadConfig(Write(line)), "give a comment its own line")) << line;
  }
  EXPECT_TRUE(FailsWith(ReadConfig(Write("#\0 \0a\0"s)), "a.conf:1: not text"));
}

TEST_F(ConfigTest, ADirectoryIsReadInOrderAndSectionsEndWithTheirFile) {
  Write("b = 2", "2.conf");
  Write("[up]\na = 1", "1.conf");
  Write("junk", "1.conf.old");
  EXPECT_THAT(Read(folder.path()), ElementsAre("1.conf:2 [up] a=1", "2.conf:1 [] b=2"));
}

class ToyService final : public Command {
 public:
  About about() const override { return {Group::kServe, "toy", "", "", /*is_service=*/true}; }
  void Declare(Flags& flags) override {
    const auto any = [](const std::string&) { return Result<>(); };
    flags.Add("--toy-size", "N", "", any);
    flags.Add("--toy-tag", "TAG", "", any).many = true;
    flags.Add("--toy-quiet", "", "", any);
    flags.Add("--toy-left", "X", "", any).choice = "side";
    flags.Add("--toy-right", "X", "", any).choice = "side";
  }
  Result<int> Run() override { return 0; }
};
const Registration<ToyService> kRegistration;

class SettingsTest : public ConfigTest {
 protected:
  ~SettingsTest() override { unsetenv("PILOTLIGHT_TOY_SIZE"); }

  // "name=value" for each value that a flag ends up with.
  Result<std::vector<std::string>> Settle(std::string_view file,
                                          std::map<std::string_view, std::string> typed = {}) {
    Flags flags;
    ToyService().Declare(flags);
    DeclareConfigFlag(flags);
    typed["config"] = Write(file);
    FlagValues given;
    for (const Flags::Flag& flag : flags.all()) {
      std::vector<FlagValue>& values = given.emplace_back();
      if (typed.contains(flag.long_name())) values.push_back({"", typed[flag.long_name()]});
    }
    RETURN_IF_ERROR(AddSettings("toy", flags, given));
    std::vector<std::string> shown;
    for (std::size_t index = 0; index + 1 < given.size(); ++index) {
      for (const FlagValue& value : given[index]) {
        shown.push_back(fmt::format("{}={}", flags.all()[index].long_name(), value.text));
      }
    }
    return shown;
  }
};

TEST_F(SettingsTest, TheNearestSourceDecides) {
  const std::string file = "toy-size = top\n[toy]\ntoy-size = early\ntoy-size = section";
  EXPECT_THAT(Must(Settle("toy-size = top")), ElementsAre("toy-size=top"));
  EXPECT_THAT(Must(Settle(file)), ElementsAre("toy-size=section"));
  setenv("PILOTLIGHT_TOY_SIZE", "environment", 1);
  EXPECT_THAT(Must(Settle(file)), ElementsAre("toy-size=environment"));
  EXPECT_THAT(Must(Settle(file, {{"toy-size", "typed"}})), ElementsAre("toy-size=typed"));
}

TEST_F(SettingsTest, RepeatsSwitchesAndAlternatives) {
  EXPECT_THAT(Must(Settle("toy-tag = a\ntoy-tag = b")), ElementsAre("toy-tag=a", "toy-tag=b"));
  EXPECT_THAT(Must(Settle("toy-quiet = yes")), ElementsAre("toy-quiet=yes"));
  EXPECT_THAT(Must(Settle("toy-quiet = yes\n[toy]\ntoy-quiet = false")), IsEmpty());
  EXPECT_THAT(Must(Settle("toy-left = a", {{"toy-right", "b"}})), ElementsAre("toy-right=b"));
}

TEST_F(SettingsTest, NamesWhatItDoesNotKnow) {
  EXPECT_TRUE(
      FailsWith(Settle("toy-szie = 1"), "unknown setting 'toy-szie'; did you mean 'toy-size'"));
  EXPECT_TRUE(FailsWith(Settle("[tyo]\ntoy-size = 1"), "unknown section 'tyo'"));
  EXPECT_TRUE(FailsWith(Settle("[toy] toy-size = 1"), "unknown setting '[toy] toy-size'"));
  EXPECT_TRUE(FailsWith(Settle("config = other.conf"), "unknown setting 'config'"));
  EXPECT_TRUE(FailsWith(Settle("toy-quiet = maybe"), "neither true nor false"));
}

TEST(Suggestion, OffersOnlyWhatIsClose) {
  constexpr std::array<std::string_view, 3> kChoices{"--retention", "top", "up"};
  EXPECT_EQ(Suggestion("tpo", kChoices), "did you mean 'top'? ");
  EXPECT_EQ(Suggestion("-retension", kChoices), "did you mean '--retention'? ");
  EXPECT_EQ(Suggestion("--ret", kChoices), "did you mean '--retention'? ");
  for (const char* far : {"frobnicate", "x", ""}) EXPECT_EQ(Suggestion(far, kChoices), "") << far;
  EXPECT_EQ(Suggestion("top", {}), "");
}

}  // namespace
}  // namespace pilotlight
