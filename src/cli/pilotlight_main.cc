#include "cli/command.h"
#include "symbols/worker.h"

int main(int argc, char** argv) {
  pilotlight::RunWorkerIfAsked(argc, argv);
  return pilotlight::Dispatch(argc, argv);
}
