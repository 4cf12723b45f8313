#include <gtest/gtest.h>

#include "symbols/worker.h"

int main(int argc, char** argv) {
  pilotlight::RunWorkerIfAsked(argc, argv);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
