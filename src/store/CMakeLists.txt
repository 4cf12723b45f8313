pilotlight_library(store USES profile PACKAGES sqlite3 libzstd)
