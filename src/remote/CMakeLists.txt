pilotlight_library(remote USES profile formats net)
