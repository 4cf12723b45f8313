// Spends the given seconds in repeat > outer > Odd.middle > inner, on a thread named "steady".

public class Chain {
  interface Step {
    long middle(long value);
  }

  static class Odd implements Step {
    public long middle(long value) {
      return inner(value | 1) + 1; // middle calls
    }
  }

  static volatile long kept;
  static volatile int rounds = 50_000;

  static long inner(long value) {
    for (int i = 0; i < rounds; ++i) value = value * 31 + (value >> 7); // inner works
    return value;
  }

  static long outer(Step step, long value) {
    return step.middle(value) ^ value; // outer calls
  }

  public static void main(String[] arguments) {
    Step step = new Odd();
    long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
    Thread steady = new Thread(() -> repeat(step, end), "steady");
    steady.start();
  }

  static void repeat(Step step, long end) {
    while (System.nanoTime() < end) kept = outer(step, kept); // repeat calls
  }
}
