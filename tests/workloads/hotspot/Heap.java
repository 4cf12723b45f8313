// Churns, and keeps some of what it allocates. Arguments: seconds, then in MiB a second what it
// leaks and what it drops, and how many MiB of the latter live long enough to be promoted.

import java.util.ArrayDeque;
import java.util.ArrayList;

public class Heap {
  static final int BLOCK = 1 << 10;
  static final ArrayList<byte[]> leaked = new ArrayList<>();
  static final ArrayDeque<byte[]> sessions = new ArrayDeque<>();

  static void leak() {
    leaked.add(new byte[BLOCK - 16]);
  }

  static void churn(double kept) {
    sessions.add(new byte[BLOCK - 16]);
    while (sessions.size() > kept * 1024) sessions.remove();
  }

  public static void main(String[] arguments) throws Exception {
    double[] numbers = java.util.Arrays.stream(arguments).mapToDouble(Double::valueOf).toArray();
    long start = System.nanoTime();
    long churned = 0;
    for (double now = 0; now < numbers[0]; now = (System.nanoTime() - start) / 1e9) {
      while (leaked.size() < now * numbers[1] * 1024) leak();
      for (; churned < now * numbers[2] * 1024; ++churned) churn(numbers[3]);
      Thread.sleep(10);
    }
  }
}
