pilotlight_library(store USES profile net PACKAGES sqlite3 libzstd)
