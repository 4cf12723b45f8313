// Holds a pod's namespaces, as Kubernetes's program of this name does.

#include <unistd.h>

int main(void) { return pause(); }
