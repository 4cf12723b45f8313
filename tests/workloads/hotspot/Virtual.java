// Works on virtual threads that keep yielding deep in their calls, for the given seconds. They get
// their frames back one by one, as each call returns. Needs Java 21 to run.

public class Virtual {
  static volatile long kept;

  static void inner() {
    long value = kept;
    for (int i = 0; i < 200_000; ++i) value = value * 31 + (value >> 7);
    kept = value;
  }

  static void descend(int depth) {
    if (depth > 0) {
      descend(depth - 1);
    } else {
      Thread.yield();
      inner();
    }
    ++kept;
  }

  static void shallow(long end) {
    while (System.nanoTime() < end) descend(3);
  }

  static void deep(long end) {
    while (System.nanoTime() < end) descend(40);
  }

  static Thread start(Runnable task) throws Exception {
    return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
  }

  public static void main(String[] arguments) throws Exception {
    System.setProperty("jdk.virtualThreadScheduler.parallelism", "1");
    long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
    Thread first = start(() -> shallow(end));
    start(() -> deep(end)).join();
    first.join();
  }
}
