// Sorts and allocates a little, five times a second, for ever.
public class Steady {
  public static void main(String[] arguments) throws InterruptedException {
    java.util.Random random = new java.util.Random(1);
    while (true) {
      random.ints(5000).boxed().sorted().toList();
      Thread.sleep(200);
    }
  }
}
