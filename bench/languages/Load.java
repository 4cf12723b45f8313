// usage: java Load pause|work SECONDS. See bench/runtimes.py.

import java.util.Arrays;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

public class Load {
  static final int DEPTH = 32;
  static final double WARM_UP_SECONDS = 1.5;
  static final long SHORTEST_GAP_NS = 2000;

  static volatile Object kept;

  static long[] gapsDuring(double seconds) {
    long[] gaps = new long[1 << 18];
    int count = 0;
    long last = System.nanoTime();
    long end = last + (long) (seconds * 1e9);
    while (last < end && count < gaps.length) {
      long now = System.nanoTime();
      if (now - last > SHORTEST_GAP_NS) gaps[count++] = now - last;
      last = now;
    }
    return Arrays.copyOf(gaps, Math.max(count, 1));
  }

  static void pause(double seconds) {
    gapsDuring(WARM_UP_SECONDS);
    long[] gaps = gapsDuring(seconds);
    Arrays.sort(gaps);
    System.out.printf("median_ns=%d total_ns=%d%n", gaps[gaps.length / 2], Arrays.stream(gaps).sum());
  }

  static void work(double seconds) {
    Pattern separator = Pattern.compile("[ ,]+");
    long end = System.nanoTime() + (long) (seconds * 1e9);
    while (System.nanoTime() < end) {
      String text =
          IntStream.range(0, 2000)
              .mapToObj(number -> String.format("%x, %.2f", number, Math.sqrt(number)))
              .collect(Collectors.joining(" "));
      kept =
          separator
              .splitAsStream(text)
              .collect(Collectors.groupingBy(word -> word, TreeMap::new, Collectors.counting()));
    }
  }

  static void descend(int depth, String mode, double seconds) {
    if (depth > 0) descend(depth - 1, mode, seconds);
    else if (mode.equals("pause")) pause(seconds);
    else work(seconds);
  }

  public static void main(String[] arguments) {
    descend(DEPTH, arguments[0], Double.parseDouble(arguments[1]));
  }
}
