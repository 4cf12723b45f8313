// A program with something for every view: a hot line, a contended lock and a leak.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

pthread_mutex_t accounts_mutex = PTHREAD_MUTEX_INITIALIZER;
static void* volatile receipt;
static volatile unsigned long result;

KEEP static void checksum(void) {
  unsigned long sum = 0;
  for (int i = 0; i < 2000000; ++i) sum = sum * sum + i;  // <b>hottest</b>
  result = sum;
}

KEEP static void keep_receipt(void) {
  receipt = malloc(256 << 10);
  ++result;
}

KEEP static void* audit(void* unused) {
  pthread_setname_np(pthread_self(), "<i>audit</i>");
  for (;;) {
    pthread_mutex_lock(&accounts_mutex);
    usleep(20000);
    pthread_mutex_unlock(&accounts_mutex);
    usleep(5000);
  }
  return unused;
}

KEEP static void* transfer(void* unused) {
  for (;;) {
    pthread_mutex_lock(&accounts_mutex);
    pthread_mutex_unlock(&accounts_mutex);
    checksum();
    keep_receipt();
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, audit, NULL);
  pthread_create(&thread, NULL, transfer, NULL);
  sleep(5);
  _exit(0);
}
