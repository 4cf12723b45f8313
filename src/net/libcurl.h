#pragma once

#include <curl/curl.h>
#include <dlfcn.h>

#include "base/result.h"

// Only client.cc includes this.
namespace pilotlight::net {

// The functions of libcurl, which is loaded on first use. Linked, it and its thirty libraries would
// cost every process, and so each symbol worker, 4 ms and 4 MB. packaging/build.py names it
// too.
struct Libcurl {
  static const Result<Libcurl>& Load() {
    static const auto loaded = []() -> Result<Libcurl> {
      void* library = dlopen("libcurl.so.4", RTLD_LAZY);
      if (library == nullptr) return Fail("{}; install libcurl4", dlerror());
      const Libcurl curl{library};
      if (curl.easy_nextheader == nullptr || curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        return Fail("cannot set up libcurl; install version 7.84 or later");
      }
      return curl;
    }();
    return loaded;
  }

  void* library;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define PILOTLIGHT_CURL(name) \
  decltype(&curl_##name) name = reinterpret_cast<decltype(name)>(dlsym(library, "curl_" #name))
  // NOLINTEND(bugprone-macro-parentheses)
  PILOTLIGHT_CURL(global_init);
  PILOTLIGHT_CURL(easy_init);
  PILOTLIGHT_CURL(easy_cleanup);
  PILOTLIGHT_CURL(easy_setopt);
  PILOTLIGHT_CURL(easy_getinfo);
  PILOTLIGHT_CURL(easy_nextheader);
  PILOTLIGHT_CURL(easy_strerror);
  PILOTLIGHT_CURL(multi_init);
  PILOTLIGHT_CURL(multi_cleanup);
  PILOTLIGHT_CURL(multi_add_handle);
  PILOTLIGHT_CURL(multi_remove_handle);
  PILOTLIGHT_CURL(multi_perform);
  PILOTLIGHT_CURL(multi_poll);
  PILOTLIGHT_CURL(multi_wakeup);
  PILOTLIGHT_CURL(multi_info_read);
  PILOTLIGHT_CURL(slist_append);
  PILOTLIGHT_CURL(slist_free_all);
#undef PILOTLIGHT_CURL
};

}  // namespace pilotlight::net
