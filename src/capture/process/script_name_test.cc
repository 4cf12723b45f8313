#include "capture/process/script_name.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/testing/support.h"
#include "base/text.h"

namespace pilotlight {
namespace {

class ScriptNames : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"app.py", "app.js", "shop.jar", "plain", "s3cret"}) Write(name, "x");
    Write("tool", "#!/bin/sh\n");
  }

  void Write(const std::string& name, std::string_view text) { std::ofstream(dir_ / name) << text; }

  // Words are between bars, and ~ is the directory.
  std::string NameOf(std::string_view words) const {
    std::string line;
    for (const char letter : words) {
      line += letter == '~' ? dir_.path() : std::string(1, letter == '|' ? '\0' : letter);
    }
    return FindScript(TakeUntil(words, '|'), line, TaskFiles(getpid())).name;
  }

  TempDir dir_;
};

TEST_F(ScriptNames, NamesScriptsModulesAndClasses) {
  Write("path", "a.jar:b.jar");
  Write("options", "# The heap.\n-Xmx1g -cp \"a b.jar\"\n");
  for (const auto& [words, name] : std::to_array<std::pair<const char*, const char*>>({
           {"python3.11|-W|ignore|~/app.py|--key=1", "app.py"},
           {"python3|-um|http.server", "http.server"},
           {"pypy3|-Xutf8|-mhttp.server|s3cret", "http.server"},
           {"java|-Xmx1g|-Da=b|-cp|a.jar|--add-opens=a/b=c|com.shop.Main|x", "com.shop.Main"},
           {"java|@~/options|Main|s3cret", "Main"},
           {"java|-cp|@~/path|Main|s3cret", "Main"},
           {"java|--module=shop/com.shop.Main", "com.shop.Main"},
           {"java|--unknown|-jar|~/shop.jar", "shop.jar"},
           {"node|--inspect|~/app", "app"},
           {"node|--max-old-space-size=64|~/tool", "tool"},
           {"bash|-euo|pipefail|+x|~/plain", "plain"},
           {"dash|--|~/plain", "plain"},
           {"perl|-w|README.md", "README.md"},
       })) {
    EXPECT_EQ(NameOf(words), name) << words;
  }
}

TEST_F(ScriptNames, NeverTakesAnArgument) {
  Write("with_class", "-cp a.jar\ncom.shop.Main\n");
  Write("value_and_class", ". Main");
  Write("empty_value", "-cp '' Main");
  Write("half", "-Xmx1g -cp");
  for (const char* words : {"dash|-ce|curl https://example.test/s3cret",
                            "bash|-cx|~/s3cret",
                            "bash|+c|~/s3cret",
                            "bash|-eo|pipefail|-lxc|x|~/app.py",
                            "bash|-oc|pipefail|~/s3cret",
                            "bash|-sx|~/s3cret",
                            "bash|-|~/s3cret",
                            "python3|-cpass|~/s3cret",
                            "python3|-Ic|pass|-m|s3cret",
                            "python3|--unknown|-m|s3cret",
                            "python3|s3cret",
                            "node|--eval=1|~/s3cret",
                            "node|-pe|1|s3cret",
                            "node|--tls-keylog|~/s3cret|~/app.js",
                            "node|--token|s3cret|~/app.js",
                            "perl|-0777ne1|~/s3cret",
                            "perl|-lane|print|~/s3cret",
                            "ruby|-rjson|-ep|~/s3cret",
                            "php|--run|1|s3cret",
                            "java|--password|s3cret|Main",
                            "java|-password|s3cret|Main",
                            "java|@~/with_class|s3cret",
                            "java|@~/missing|s3cret",
                            "java|@~/half|s3cret|Main",
                            "java|-cp|@~/value_and_class|s3cret",
                            "java|-p|@~/missing|s3cret",
                            "java|-m|@~/s3cret",
                            "java|@~/empty_value|s3cret",
                            "nginx|~/s3cret"}) {
    EXPECT_EQ(NameOf(words), "") << words;
  }
}

}  // namespace
}  // namespace pilotlight
