pilotlight_library(symbols USES profile unwind
  PACKAGES libdw libelf libdeflate libzstd liblzma libseccomp
  LINKS iberty Zydis)
