// Allocates objects of very different sizes in four functions, in random order.
// Arguments: threads, MiB for each thread, and MiB a second for each or 0 for no limit.
// It starts at the first byte of its input, or its end, and prints "function bytes" as the JVM counts.

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLongArray;

public class Allocating {
  static final ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  static final String[] functions = {"orders", "buffers", "tables", "images"};
  static final AtomicLongArray allocated = new AtomicLongArray(functions.length);
  static Object kept;

  record Order(long id, long price) {}

  static void orders(int bytes) {
    for (; bytes > 0; bytes -= 32) kept = new Order(bytes, 1);
  }

  static void buffers(int bytes) {
    for (; bytes > 0; bytes -= 1000) kept = new byte[1000];
  }

  static void tables(int bytes) {
    for (; bytes > 0; bytes -= 16_000) kept = new long[2_000];
  }

  static void images() {
    kept = new int[150_000];
  }

  static void work(double mebibytes, double rate) {
    ThreadLocalRandom random = ThreadLocalRandom.current();
    long start = System.nanoTime();
    for (double done = 0; done < mebibytes; ) {
      int draw = random.nextInt(200);
      int function = draw < 90 ? 0 : draw < 150 ? 1 : draw < 198 ? 2 : 3;
      int bytes = random.nextInt(60_000);
      long before = threads.getCurrentThreadAllocatedBytes();
      switch (function) {
        case 0 -> orders(bytes);
        case 1 -> buffers(bytes);
        case 2 -> tables(bytes);
        default -> images();
      }
      long added = threads.getCurrentThreadAllocatedBytes() - before;
      allocated.addAndGet(function, added);
      done += added / 1048576.0;
      long ahead = rate == 0 ? 0 : (long) (done / rate * 1e9) - (System.nanoTime() - start);
      if (ahead > 5_000_000) java.util.concurrent.locks.LockSupport.parkNanos(ahead);
    }
  }

  public static void main(String[] arguments) throws Exception {
    System.in.read();
    Thread[] workers = new Thread[Integer.parseInt(arguments[0])];
    Runnable task = () -> work(Double.parseDouble(arguments[1]), Double.parseDouble(arguments[2]));
    for (int i = 0; i < workers.length; ++i) (workers[i] = new Thread(task, "worker")).start();
    for (Thread worker : workers) worker.join();
    for (int i = 0; i < functions.length; ++i) {
      System.out.printf("%s %s%n", functions[i], allocated.get(i));
    }
    System.in.read();
  }
}
