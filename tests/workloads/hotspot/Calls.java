// Is nearly always in a prologue, an epilogue, an adapter, a dispatch stub or a stub routine.

public class Calls {
  interface Shape {
    int sides(int a, int b, int c, int d, int e, int f, int g);
  }

  static final Shape[] shapes = {
    (a, b, c, d, e, f, g) -> a + g,
    (a, b, c, d, e, f, g) -> slow(b) + f,
    (a, b, c, d, e, f, g) -> fibonacci(c & 3),
    (a, b, c, d, e, f, g) -> copy(d),
  };
  static final long[] from = new long[64];
  static final long[] to = new long[64];
  static volatile int kept;

  // The tests keep this one in the interpreter.
  static int slow(int value) {
    return fibonacci(value & 1);
  }

  static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
  }

  static int copy(int count) {
    System.arraycopy(from, 0, to, 0, 32 + (count & 31));
    return count;
  }

  static int dispatch(int i) {
    return shapes[i & 3].sides(i, i >> 2, i >> 2, i, i, i, i);
  }

  static void batch() {
    int sum = 0;
    for (int i = 0; i < 10_000; ++i) sum += dispatch(i);
    kept = sum;
  }

  static void repeat(long end) {
    while (System.nanoTime() < end) batch();
  }

  public static void main(String[] arguments) {
    long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
    new Thread(() -> repeat(end), "steady").start();
  }
}
