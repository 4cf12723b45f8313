import java.util.ArrayList;
import java.util.List;

/** Works until it is killed, for Pyroscope's Java agent to profile. */
public class App {
  static volatile double sum;
  static final List<byte[]> kept = new ArrayList<>();

  static void hotFunction() {
    for (int step = 0; step < 5_000_000; ++step) sum += Math.sqrt(step);
    kept.add(new byte[1 << 20]);
  }

  public static void main(String[] arguments) throws InterruptedException {
    while (true) {
      hotFunction();
      Thread.sleep(100);
    }
  }
}
