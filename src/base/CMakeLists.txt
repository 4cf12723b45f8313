pilotlight_library(base PACKAGES fmt libxxhash LINKS Threads::Threads)
