// The C half of Native.java.

#include <jni.h>

__attribute__((noinline)) jlong work_in_c(jlong value) {
  for (volatile int i = 0; i < 20000; ++i) value ^= i;
  return value;
}

// NOLINTNEXTLINE(readability-identifier-naming): the JVM finds it by this name.
JNIEXPORT jlong JNICALL Java_Native_down(JNIEnv* env, jclass type, jlong value) {
  static jmethodID up;
  if (!up) up = (*env)->GetStaticMethodID(env, type, "up", "(J)J");
  return (*env)->CallStaticLongMethod(env, type, up, work_in_c(value)) + 1;
}
