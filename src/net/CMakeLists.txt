pilotlight_library(net USES base PACKAGES libssl libcrypto libnghttp2)
