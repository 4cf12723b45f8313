// Works on a virtual thread that keeps yielding, for the given seconds. Needs Java 21 to run.

public class Virtual {
  static volatile long kept;

  static void inner() {
    long value = kept;
    for (int i = 0; i < 200_000; ++i) value = value * 31 + (value >> 7);
    kept = value;
  }

  static void repeat(long end) {
    while (System.nanoTime() < end) {
      inner();
      Thread.yield();
    }
  }

  public static void main(String[] arguments) throws Exception {
    long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
    Runnable task = () -> repeat(end);
    ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
  }
}
