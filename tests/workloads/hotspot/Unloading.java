// Runs one class after another, each on a thread of its name, and unloads it. They differ only in
// name, so the JVM gives each the addresses of an earlier one. Arguments: seconds, and
// milliseconds for each class.

import java.nio.charset.StandardCharsets;
import java.util.function.LongConsumer;

public class Unloading {
  static class Loader extends ClassLoader {
    LongConsumer load(String name, String template) throws Exception {
      byte[] bytes = template.replace("Gen0000", name).getBytes(StandardCharsets.ISO_8859_1);
      var constructor = defineClass(name, bytes, 0, bytes.length).getDeclaredConstructor();
      constructor.setAccessible(true);
      return (LongConsumer) constructor.newInstance();
    }
  }

  static void runOne(String name, String template, long nanos) throws Exception {
    LongConsumer work = new Loader().load(name, template);
    Thread thread = new Thread(() -> work.accept(System.nanoTime() + nanos), name);
    thread.start();
    thread.join();
  }

  public static void main(String[] arguments) throws Exception {
    byte[] bytes = Unloading.class.getResourceAsStream("Gen0000.class").readAllBytes();
    String template = new String(bytes, StandardCharsets.ISO_8859_1);
    long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
    for (int number = 1001; System.nanoTime() < end; ++number) {
      runOne("Gen" + number, template, Long.parseLong(arguments[1]) * 1_000_000);
      System.gc();
    }
  }
}

class Gen0000 implements LongConsumer {
  static volatile long kept;

  static long work(long value) {
    for (int i = 0; i < 1000; ++i) value = value * 31 + (value >> 7);
    return value;
  }

  public void accept(long end) {
    while (System.nanoTime() < end) kept = work(kept);
  }
}
