// Java calls C, which calls Java. Arguments: seconds, and the library built from native.c.

public class Native {
  static volatile long kept;

  static native long down(long value);

  static long up(long value) {
    for (int i = 0; i < 20_000; ++i) value = value * 31 + (value >> 7);
    return value;
  }

  static void repeat(long end) {
    while (System.nanoTime() < end) kept = down(kept);
  }

  public static void main(String[] arguments) {
    System.load(arguments[1]);
    long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
    new Thread(() -> repeat(end), "steady").start();
  }
}
