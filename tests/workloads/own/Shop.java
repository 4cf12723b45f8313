import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

// Works and waits only inside the JDK, for as many rounds as its argument says.
public class Shop {
  static int encodeOrder() {
    return IntStream.range(0, 5000).map(line -> String.format("%d", line).length()).sum();
  }

  static void awaitReply() throws InterruptedException {
    new Semaphore(0).tryAcquire(10, TimeUnit.MILLISECONDS);
  }

  public static void main(String[] arguments) throws InterruptedException {
    for (int round = 0; round < Integer.parseInt(arguments[0]); round++) {
      encodeOrder();
      awaitReply();
    }
  }
}
