#include <gtest/gtest.h>

#include "symbols/worker.h"

int main(int argc, char** argv) {
  pilotlight::RunWorkerIfAsked(argc, argv);
  testing::InitGoogleTest(&argc, argv);
  unsetenv("DEBUGINFOD_URLS");
  return RUN_ALL_TESTS();
}
