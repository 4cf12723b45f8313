pilotlight_library(reports USES query analysis formats terminal page)
