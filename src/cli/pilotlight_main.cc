#include "cli/command.h"

int main(int argc, char** argv) { return pilotlight::Dispatch(argc, argv); }
