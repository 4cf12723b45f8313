package pilotlight;

public final class Labels {
  static { System.load(System.getProperty("labels")); }
  public static native void set(String key, String value);

  static volatile long kept;

  static void burn() {
    long end = System.nanoTime() + 1_000_000_000;
    while (System.nanoTime() < end) kept = kept * 31 + 1;
  }

  static void checkout() { burn(); }
  static void unlabelled() { burn(); }

  public static void main(String[] arguments) {
    set("endpoint", "/checkout");
    checkout();
    set("endpoint", null);
    unlabelled();
  }
}
