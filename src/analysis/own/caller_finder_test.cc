#include <gtest/gtest.h>

#include "analysis/own/keep_own.h"
#include "analysis/routines.h"
#include "profile/testing/folded.h"

namespace pilotlight {
namespace {

// Frames are written "FUNCTION|FILE|BINARY", root first. What is left out is unknown.
using Frames = std::vector<std::string>;

StackId AddFrames(Dictionary& dictionary, const Frames& frames) {
  std::vector<FrameId> ids;
  for (std::string_view text : frames) {
    const Line line{dictionary.AddString(TakeUntil(text, '|')),
                    dictionary.AddString(TakeUntil(text, '|'))};
    const FrameKind kind = text.empty()            ? FrameKind::kNamed
                           : text == "[kernel]"    ? FrameKind::kKernel
                           : text.starts_with('[') ? FrameKind::kManaged
                                                   : FrameKind::kNative;
    const std::size_t lines = line.function == StringId::kEmpty ? 0 : 1;
    ids.push_back(
        dictionary.AddFrame({kind, text.empty() ? BinaryId::kNone : dictionary.AddBinary("", text),
                             0x10, 0x10, std::span(&line, lines)}));
  }
  return dictionary.AddStack({ids});
}

struct Reading {
  std::string caller;
  std::string own_frames;
  bool has_own_code;
  bool is_startup;
  Activity activity;
};

Reading Read(const Frames& frames, std::string_view pattern = "") {
  Dictionary dictionary;
  const StackId stack = AddFrames(dictionary, frames);
  OwnCode own;
  if (!pattern.empty()) own.pattern = FixedPattern(pattern);
  StackReader reader(dictionary);
  CallerFinder finder(dictionary, own);
  const std::span<const Call> calls = reader.Read(stack);
  std::vector<std::string> names;
  for (const Call& call : finder.OwnFrames(calls)) names.emplace_back(call.name);
  return {std::string(finder.Strip(calls).back().name), JoinText(names, ";"),
          finder.HasOwnCode(calls), finder.IsStartup(calls), finder.ActivityOf(calls)};
}

std::string CallerOf(const Frames& frames) { return Read(frames).caller; }

std::string Python(std::string_view function, std::string_view file) {
  return fmt::format("{}|{}|[python]", function, file);
}
std::string Pip(std::string_view function, std::string_view file) {
  return Python(function, fmt::format("/srv/venv/lib/python3.11/site-packages/{}", file));
}
std::string Java(std::string_view method) { return fmt::format("{}||[java]", method); }
std::string Jvm(std::string_view function) {
  return fmt::format("{}||/usr/lib/jvm/java-17/lib/server/libjvm.so", function);
}
std::string Go(std::string_view function, std::string_view file) {
  return fmt::format("{}|{}|/srv/orders", function, file);
}
std::string App(std::string_view function) { return fmt::format("{}||/srv/app", function); }
std::string Libc(std::string_view function) {
  return fmt::format("{}||/usr/lib/x86_64-linux-gnu/libc.so.6", function);
}
constexpr const char* kSchedule = "__schedule||[kernel]";

TEST(OwnCode, IsNeitherPythonNorItsPackages) {
  const Reading reading =
      Read({"||/usr/bin/python3.11", Python("<module>", "/srv/venv/bin/gunicorn"),
            Pip("Worker.handle", "gunicorn/workers/sync.py"), Pip("Flask.wsgi_app", "flask/app.py"),
            Python("checkout", "/srv/shop.py"), Python("validate", "/srv/shop.py"),
            Python("match", "/usr/lib/python3.11/re/__init__.py"), "||/usr/bin/python3.11",
            "PyCOND_TIMEDWAIT||/usr/bin/python3.11", Libc("pthread_cond_timedwait"), kSchedule});
  EXPECT_EQ(reading.caller, "validate");
  EXPECT_EQ(reading.own_frames, "checkout;validate");
  EXPECT_EQ(CallerOf({Python("f", "/srv/a.py"), Python("__init__", "<string>")}), "f");
  EXPECT_EQ(CallerOf({Python("f", "/srv/a.py"), Python("root", "/srv/templates/cart.html")}), "f");
  EXPECT_EQ(CallerOf({Python("f", "/srv/a.py"), "||/opt/renamed-interpreter"}), "f");
  EXPECT_EQ(CallerOf({Python("f", "/srv/a.py"), "fast||/srv/own.cpython-311.so"}), "fast");
}

TEST(OwnCode, CanBeAnInstalledApplication) {
  const Frames served{Python("<module>", "/srv/run.py"), Pip("Flask.wsgi_app", "flask/app.py"),
                      Pip("view", "shop/views.py"),      Pip("load", "shop/db.py"),
                      Pip("get", "rare_library/a.py"),   Pip("send", "redis/client.py")};
  EXPECT_EQ(CallerOf(served), "load");
  EXPECT_EQ(CallerOf({Python("<module>", "/usr/local/bin/shop"), Pip("main", "shop/cli.py"),
                      Pip("get", "requests/api.py")}),
            "main");
  EXPECT_EQ(CallerOf({Python("<module>", "/srv/job.py"), Pip("get", "rare_library/a.py")}),
            "<module>");
  EXPECT_EQ(CallerOf({"handle|/n/node_modules/express/lib/router.js|[javascript]",
                      "price|/n/node_modules/@acme/shop/a.js|[javascript]",
                      "map|/n/node_modules/@acme/shop/node_modules/lodash/map.js|[javascript]"}),
            "price");
}

TEST(OwnCode, FallsBackOnPackagesThenOnTheStandardLibrary) {
  const Reading server =
      Read({Python("<module>", "/usr/bin/gunicorn"), Pip("Arbiter.sleep", "gunicorn/arbiter.py"),
            Python("select", "/usr/lib/python3.11/selectors.py"), kSchedule});
  EXPECT_EQ(server.caller, "Arbiter.sleep");
  EXPECT_EQ(server.own_frames, "[gunicorn]");
  EXPECT_FALSE(server.has_own_code);
  EXPECT_EQ(CallerOf({Java("java.lang.Thread.run"), Java("java.util.concurrent.DelayQueue.take"),
                      Java("java.util.concurrent.locks.LockSupport.park"),
                      Java("jdk.internal.misc.Unsafe.park"), Jvm("Parker::park"), kSchedule}),
            "java.util.concurrent.DelayQueue.take");
  EXPECT_EQ(CallerOf({"kthread||[kernel]", kSchedule}), "__schedule");
  EXPECT_EQ(Read({"kthread||[kernel]", kSchedule}).own_frames, "[kernel]");
  EXPECT_EQ(Read({"[unknown holder]"}).own_frames, "[unknown holder]");
}

TEST(OwnCode, IsTheExecutableOfAProgramThatIsAllOnePackage) {
  constexpr const char* kNameless = "||/usr/lib/postgresql/15/bin/postgres";
  EXPECT_EQ(CallerOf({"ExecSort||/usr/lib/postgresql/15/bin/postgres", kNameless,
                      "deflate||/usr/lib/x86_64-linux-gnu/libz.so.1"}),
            "ExecSort");
  EXPECT_EQ(CallerOf({App("main"), App(""), Libc("read"), kSchedule}), "app+0x10");
}

TEST(OwnCode, IsNeitherJavaNorItsFrameworks) {
  const Reading reading = Read(
      {Jvm("JavaCalls::call_helper"), Java("org.apache.catalina.core.StandardWrapperValve.invoke"),
       Java("com.acme.Shop$$SpringCGLIB$$0.order"), Java("com.acme.Shop.order"), Java("Ledger.add"),
       Java("com.fasterxml.jackson.databind.ObjectMapper.readValue"), Java("java.util.HashMap.get"),
       "jbyte_arraycopy||[java stubs]"});
  EXPECT_EQ(reading.own_frames, "com.acme.Shop.order;Ledger.add");
}

TEST(OwnCode, IsNeitherGoNorItsModules) {
  const Frames frames{
      Go("net/http.(*conn).serve", "/usr/local/go/src/net/http/server.go"),
      Go("github.com/acme/orders/api.List", "github.com/acme/orders/api/list.go"),
      Go("database/queries.Load", "/home/me/database/queries/load.go"),
      Go("github.com/rare/pq.Query", "/root/go/pkg/mod/github.com/rare/pq@v1.2.0/conn.go"),
      Go("slices.Sort[go.shape.[]example.com/a.T]", "/usr/local/go/src/slices/sort.go"),
      Go("aeshashbody", "/usr/local/go/src/runtime/asm_amd64.s"),
      Go("runtime.usleep", "/usr/local/go/src/runtime/sys_linux_amd64.s")};
  EXPECT_EQ(Read(frames).own_frames, "github.com/acme/orders/api.List;database/queries.Load");
  EXPECT_EQ(CallerOf({App("main"), App("sort.part.0")}), "sort.part.0");
}

TEST(OwnCode, IsNotWhatIsCompiledIntoANativeProgram) {
  for (const std::string& inner :
       Frames{App("std::__cxx11::basic_string<char>::_M_construct"),
              App("void std::vector<int, std::allocator<int> >::_M_realloc_insert<int>(int&&)"),
              "_M_create|/usr/include/c++/12/bits/basic_string.tcc|/srv/app",
              App("absl::Mutex::Lock"), App("core::ptr::drop_in_place<shop::Cart>"),
              App("<alloc::vec::Vec<T> as core::clone::Clone>::clone"),
              App("<T as serde::Serialize>::f"),
              "rare::parse|/root/.cargo/registry/src/index-6f17/rare-1.2.0/src/lib.rs|/srv/app",
              App("__libc_read"), App("nanosleep"), App("memcpy@plt"),
              "PQsocketPoll||/usr/lib/x86_64-linux-gnu/libpq.so.5"}) {
    EXPECT_EQ(CallerOf({App("main"), App("serve"), inner}), "serve") << inner;
  }
  for (const std::string name : {"<shop::Cart as core::fmt::Debug>::fmt", "core::Engine::Run",
                                 "std::string shop::Name<int>(int)"}) {
    EXPECT_EQ(CallerOf({App("main"), App(name)}), name);
  }
}

TEST(OwnCode, IsFoundInOtherProfilersNames) {
  const std::vector<std::array<std::string, 2>> own_then_other{
      {"lib/server.py:-1 - order", "flask/app.py:-1 - run"},
      {"order (shop/views.py:12)", "wait (threading.py:320)"},
      {"app/models/cart.rb:-1 - total", "gems/activerecord-7.0.8/lib/base.rb:-1 - find"},
      {"app/models/cart.rb:-1 - total", "(unknown):-1 - each [c function]"},
      {"./index.js:order:12", "./node_modules/express/lib/express.js:app:39"},
      {"LazyCompile:*order /srv/index.js:12", "LazyCompile:*emit node:events:520"},
      {"Cart::total|/srv/src/Cart.php", "Client::send|/srv/vendor/guzzlehttp/Client.php"},
      {"com/example/Shop.order", "java/io/File.createTempFile"},
      {"Lcom/example/Shop;::order", "Lio/netty/buffer/PoolArena;::free"},
      {"io.acme.Shop.order", "io.netty.buffer.PoolArena.free"},
      {"Shop.order", "java.lang.Thread.run"},
      {"Shop.order", "libjvm.so.JavaCalls::call_helper"},
      {"main.rs:3 - shop::order", "mod.rs:528 - std::thread::sleep"},
      {"./index.js:order:12", ":(garbage collector):0"},
      {"main.order", "net/http.HandlerFunc.ServeHTTP"},
      {"Shop!Cart.Total", "System.Linq!Enumerable.Sum"},
      {"void [Shop] Shop.Cart::Total()[Optimized]", "int32 [System.Linq] System.Linq.E::Sum()"}};
  for (const auto& [own, other] : own_then_other)
    EXPECT_EQ(CallerOf({other, own, other}), own.substr(0, own.find('|'))) << other;
}

TEST(OwnCode, LooksThroughThinWrappers) {
  for (const char* wrapper :
       {"xmalloc", "zcalloc", "ngx_alloc", "checked_realloc", "alloc_or_die", "sqlite3Malloc",
        "util::Arena::Allocate(unsigned long)", "get_memory", "xstrdup.part.0"}) {
    EXPECT_EQ(CallerOf({App("remember"), App(wrapper), Libc("malloc")}), "remember") << wrapper;
  }
  EXPECT_EQ(CallerOf({App("f"), App("palloc"), App("AllocSetAlloc"), Libc("malloc")}), "f");
  EXPECT_EQ(CallerOf({App("f"), App("db::Mutex::Lock"), Libc("pthread_mutex_lock")}), "f");
  EXPECT_EQ(CallerOf({App("f"), App("sleep_ms"), Libc("clock_nanosleep")}), "f");
  EXPECT_EQ(CallerOf({App("f"), App("write_all"), Libc("write")}), "f");

  for (const char* name : {"alloc_session", "leak_malloc", "big_alloc", "Cache::Free", "hold_lock",
                           "Store::Write", "slow_write", "get"}) {
    EXPECT_EQ(CallerOf({App("f"), App(name), Libc("write_lock"), Libc("malloc")}), name);
  }
  // It must call what it is named after.
  EXPECT_EQ(CallerOf({App("f"), App("xmalloc")}), "xmalloc");
  EXPECT_EQ(CallerOf({App("f"), App("xmalloc"), Libc("write")}), "xmalloc");
}

TEST(OwnCode, GivesClosuresToTheFunctionAroundThem) {
  EXPECT_EQ(CallerOf({Python("price", "/a.py"), Python("price.<locals>.<genexpr>", "/a.py")}),
            "price");
  EXPECT_EQ(CallerOf({Python("price", "/a.py"), Python("price.<locals>.<lambda>", "/a.py")}),
            "price");
  EXPECT_EQ(CallerOf({Java("a.Shop.price"), Java("a.Shop.lambda$price$0")}), "a.Shop.price");
  EXPECT_EQ(CallerOf({Go("main.price", "/a.go"), Go("main.price.func1", "/a.go")}), "main.price");
  EXPECT_EQ(CallerOf({Java("a.Pool.run"), Java("a.Shop.lambda$main$0")}), "a.Shop.lambda$main$0");
  EXPECT_EQ(CallerOf({App("price"), App("operator()")}), "price");
  EXPECT_EQ(CallerOf({App("price"), App("price2")}), "price2");
}

TEST(OwnCode, GivesARuntimesThreadsPlainNames) {
  EXPECT_EQ(CallerOf({Jvm("WorkerThread::run"), Jvm("G1ParScanThreadState::trim")}),
            "[garbage collection]");
  EXPECT_EQ(CallerOf({"java_start(Thread*)", "CompileBroker::compiler_thread_loop()", "Node::in"}),
            "[JIT compilation]");
  EXPECT_EQ(CallerOf({Jvm("WatcherThread::run"), Jvm("os::PlatformEvent::park")}), "[JVM]");
  EXPECT_EQ(CallerOf({"runtime.sysmon", "runtime.usleep"}), "[Go runtime]");
  EXPECT_EQ(CallerOf({"main||/usr/bin/ruby3.1", "rb_ary_sort||/usr/lib/libruby-3.1.so.3.1"}),
            "[Ruby runtime]");
  EXPECT_EQ(Read({App("WorkerThread::run")}).activity, Activity::kNone);

  const Reading assist = Read({"main.order", "runtime.mallocgc", "runtime.gcAssistAlloc"});
  EXPECT_EQ(assist.caller, "main.order");
  EXPECT_EQ(assist.activity, Activity::kCollection);
}

TEST(OwnCode, TellsStartUp) {
  const auto node = [](std::string_view function) {
    return fmt::format("{}|node:internal/modules/cjs/loader|[javascript]", function);
  };
  const std::string script = "work|/srv/a.js|[javascript]";
  EXPECT_TRUE(Read({Python("_find_and_load", "<frozen importlib._bootstrap>"),
                    Python("<module>", "/srv/shop.py")})
                  .is_startup);
  EXPECT_TRUE(Read({Java("a.B.c"), Java("java.lang.ClassLoader.loadClass")}).is_startup);
  EXPECT_TRUE(Read({Jvm("CompileBroker::compiler_thread_loop")}).is_startup);
  EXPECT_TRUE(Read({"_dl_start||/lib64/ld-linux-x86-64.so.2"}).is_startup);
  EXPECT_TRUE(Read({node("Module._load"), script, node("Module.require")}).is_startup);
  EXPECT_FALSE(Read({node("Module._load"), node("Module._compile"), script}).is_startup);
  EXPECT_FALSE(Read({Python("<module>", "/srv/shop.py")}).is_startup);
}

TEST(OwnCode, IsWhatThePatternMatches) {
  const Frames frames{Python("view", "/srv/shop.py"), Pip("render", "jinja2/environment.py"),
                      Python("escape", "/srv/generated/filters.py")};
  EXPECT_EQ(Read(frames, "jinja2|view").own_frames, "view;render");
  const Reading unmatched = Read(frames, "nothing");
  EXPECT_FALSE(unmatched.has_own_code);
  EXPECT_EQ(unmatched.caller, "escape");
  EXPECT_EQ(unmatched.own_frames, "[other code]");
}

TEST(OwnCode, KeepsEverySampleWhenTheRestIsHidden) {
  Profile profile{.type = *KnownType("cpu")};
  for (const char* stack :
       {"runtime.main;main.a;sort.Sort;main.less", "main.a;main.less;runtime.memmove",
        "runtime.gcBgMarkWorker;runtime.gcDrain"}) {
    profile.rows.push_back({AddFoldedStack(profile.dictionary, stack), {}, {}, Value::Exact(1)});
  }
  const Profile kept = KeepOwnFrames(profile, {});
  EXPECT_EQ(SumsByStack(kept), (FoldedSums{{"main.a;main.less", 2}, {"[garbage collection]", 1}}));
  EXPECT_EQ(kept.rows.size(), 2);
}

}  // namespace
}  // namespace pilotlight
