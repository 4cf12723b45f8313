#include "capture/process/application.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/testing/support.h"
#include "capture/process/identity.h"
#include "capture/process/project_name.h"

namespace pilotlight {
namespace {

namespace fs = std::filesystem;

class ApplicationNames : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* path : {"shop/__init__.py", "billing.py",
                             "manage.py",        "app.py",
                             "index.js",         "server.js",
                             "worker.js",        "app.jar",
                             "shop.jar",         "shop-api-1.4.2-SNAPSHOT.jar",
                             "bin/gunicorn",     "bin/celery",
                             "bin/uvicorn",      "bin/flask",
                             "bin/puma",         "bin/bundle",
                             "bin/next",         "bin/ProcessContainerFork.js",
                             "dist/main.js",     "artisan"}) {
      Write(path, "x");
    }
    fs::current_path(folder_);
  }
  void TearDown() override { fs::current_path(previous_); }

  void Write(const std::string& path, std::string_view text) const {
    fs::create_directories((folder_ / path).parent_path());
    std::ofstream(folder_ / path) << text;
  }

  // Words and variables are between bars.
  static std::string NameOf(std::string_view exe, std::string line, std::string environment = "") {
    std::ranges::replace(line, '|', '\0');
    std::ranges::replace(environment, '|', '\0');
    const TaskFiles files(getpid());
    return ApplicationName({exe, line, environment}, FindScript(exe, line, files), files);
  }

  TempDir dir_;
  fs::path folder_ = dir_ / "kiosk/releases/20240131";
  fs::path previous_ = fs::current_path();
};

TEST_F(ApplicationNames, PythonsServersAreNamedAfterWhatTheyServe) {
  for (const auto& [line, name] : std::to_array<std::pair<const char*, const char*>>({
           {"python3|bin/gunicorn|-w|4|-b|localhost:8000|shop.wsgi:application", "shop"},
           {"python3|bin/gunicorn|billing:api|-k|uvicorn.workers.UvicornWorker", "billing"},
           {"python3|-m|gunicorn|-c|gunicorn.conf.py|src.shop:create_app()", "shop"},
           {"python3|bin/gunicorn|--name|till|shop:app", "till"},
           {"python3|bin/gunicorn|shop.wsgi", "shop"},
           {"python3|bin/uvicorn|app.routes:app|--port|80", "kiosk"},
           {"python3|bin/uvicorn|--app-dir=/srv/till/src|main:app", "till"},
           {"python3|bin/celery|-A|shop.celery|worker|-b|redis://:s3cret@db", "shop"},
           {"python3|bin/flask|--app=billing.py|run", "billing"},
           {"python3|manage.py|runserver", "kiosk"},
           {"python3|-m|app.main", "kiosk"},
           {"gunicorn: worker [shop.wsgi:application]||", "shop"},
           {"gunicorn: master [main:app]", "kiosk"},
           {"[celeryd: celery@web1:MainProcess] -active- (-A shop worker)", "shop"},
           {"python3|bin/gunicorn|--auth|s3cret:s3cret", "kiosk"},
           {"python3|billing.py|s3cret:app", ""},
           {"python3|app.py", ""},
           {"python3|-m|http.server", ""},
       })) {
    EXPECT_EQ(NameOf("python3.11", line), name) << line;
  }
  EXPECT_EQ(NameOf("python3", "python3|bin/flask|run", "FLASK_APP=billing|"), "billing");
  EXPECT_EQ(NameOf("uwsgi-core", "uwsgi|--wsgi-file|/srv/till/wsgi.py"), "till");
  Write("pyproject.toml", "[tool.x]\r\nname = 'no'\r\n[project]\r\nname = \"till\"  # Ours.\r\n");
  EXPECT_EQ(NameOf("python3", "python3|app.py"), "till");
}

TEST_F(ApplicationNames, NodesEntryPointsAreNamedAfterTheirPackage) {
  EXPECT_EQ(NameOf("node", "node|index.js"), "kiosk");
  EXPECT_EQ(NameOf("node", "node|server.js"), "");
  Write("package.json", R"({"author": {"name": "Ann"}, "name": "@acme/shop"})");
  Write("dist/package.json", R"({"type": "module"})");
  for (const char* line :
       {"node|index.js", "node|.", "node|server", "node|--import|tsx|dist/main.js",
        "node|bin/next|start", "next-server (v14.2.0)|||"}) {
    EXPECT_EQ(NameOf("node", line), "shop") << line;
  }
  for (const char* line : {"node|worker.js", "node|-e|1"}) {
    EXPECT_EQ(NameOf("node", line), "") << line;
  }
  EXPECT_EQ(NameOf("node", "npm start||"), "npm");
  for (const char* line : {"node|bin/ProcessContainerFork.js", "node /srv/till/index.js||"}) {
    EXPECT_EQ(NameOf("node", line, "pm_exec_path=/srv/till/index.js|name=index|"), "till");
    EXPECT_EQ(NameOf("node", line, "pm_exec_path=/srv/till/index.js|name=mailer|"), "mailer");
  }
  for (const char* text : {"", "[", R"({"name": 1})", R"({"name": "a b"})", R"({"name": "app"})"}) {
    Write("package.json", text);
    EXPECT_EQ(NameOf("node", "node|index.js"), "kiosk") << text;
  }
}

TEST_F(ApplicationNames, OtherRuntimes) {
  EXPECT_EQ(NameOf("java", "java|-jar|shop.jar"), "");
  EXPECT_EQ(NameOf("java", "java|-jar|shop-api-1.4.2-SNAPSHOT.jar"), "shop-api.jar");
  EXPECT_EQ(NameOf("java", "java|-jar|app.jar"), "kiosk");
  EXPECT_EQ(NameOf("java", "java|-Dspring.application.name=till|-jar|app.jar"), "till");
  for (const char* line :
       {"ruby|bin/puma", "ruby|bin/bundle|exec|sidekiq", "puma: cluster worker 0: 7 [kiosk]"}) {
    EXPECT_EQ(NameOf("ruby3.1", line), "kiosk") << line;
  }
  EXPECT_EQ(NameOf("ruby", "ruby|bin/bundle|install"), "");
  EXPECT_EQ(NameOf("php8.2", "php|artisan|queue:work"), "kiosk");
}

TEST(FolderName, IsNeverAReleasesOrAUsers) {
  EXPECT_EQ(FolderName("/srv/shop/v1.4/dist"), "shop");
  EXPECT_EQ(FolderName("/home/ann/shop/3f57d56dbc"), "shop");
  for (const char* path : {"", "/", "/app", "/usr/src/app", "/home/ann/src", "/var/www/html"}) {
    EXPECT_EQ(FolderName(path), "") << path;
  }
}

TEST(Identity, AUnitNamesTheServiceUnlessItIsALaunchers) {
  const Launch launch{.script = "gunicorn", .application = "shop"};
  EXPECT_EQ(Identity::Parse(launch, "0::/system.slice/web.service\n").ServiceName(""), "web");
  EXPECT_EQ(Identity::Parse(launch, "0::/system.slice/gunicorn.service\n").ServiceName(""), "shop");
}

TEST(Role, KeepsOnlyKnownWords) {
  for (const auto& [title, role] : std::to_array<std::pair<const char*, const char*>>({
           {"postgres: checkpointer ", "checkpointer"},
           {"postgres: 15/main: autovacuum worker shop", "autovacuum worker"},
           {"postgres: 15/main: ann shop 10.0.0.7(5123) UPDATE waiting", "client backend"},
           {"postgres: startup shop [local] idle", "client backend"},
           {"postgres: walsender ann 10.0.0.7(5123) streaming 0/3000148", "walsender"},
           {"postgres: pg_cron launcher", "background worker"},
           {"/usr/bin/postgres", ""},
       })) {
    EXPECT_EQ(RoleOf("postgres", title, "/usr/bin/postgres").name, role) << title;
  }
  EXPECT_EQ(RoleOf("postgres", "/usr/bin/postgres", "").name, "postmaster");
  constexpr std::string_view kMaster = "nginx: master process nginx -c /etc/s3cret";
  EXPECT_EQ(RoleOf("nginx", kMaster, "").name, "master");
  EXPECT_EQ(RoleOf("nginx", kMaster, kMaster).name, "");
  EXPECT_EQ(RoleOf("nginx", "nginx: worker process is shutting down", kMaster).name, "worker");
  EXPECT_EQ(RoleOf("php-fpm8.2", "php-fpm: pool shop   ", "").pool, "shop");
  EXPECT_EQ(RoleOf("php-fpm8.2", "php-fpm: pool www", "").pool, "");
}

}  // namespace
}  // namespace pilotlight
