// A second file that includes the header, in the executable or as a library.
#include "../../../include/pilotlight/labels.h"
#include "../burn.h"

void tag(const char* key, const char* value) { pilotlight_label_set(key, value); }

NOINLINE static void tagged(double seconds) { burn(seconds); }

void work_tagged(double seconds) {
  burn(0.3);  // Labels are read once the profiler has met the library.
  tag("endpoint", "/library");
  tagged(seconds);
  KEEP_FRAME();
}
