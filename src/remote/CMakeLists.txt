pilotlight_library(remote USES profile formats reports net)
