// Keeps threads asleep whose names are alike in the 15 bytes that the kernel has room for.

import java.util.concurrent.*;

public class Named {
  static void rest() {
    for (; ; ) java.util.concurrent.locks.LockSupport.parkNanos(50_000_000);
  }

  public static void main(String[] arguments) {
    ExecutorService pool = Executors.newFixedThreadPool(12);
    for (int i = 0; i < 12; ++i) pool.submit(Named::rest);
    new Thread(Named::rest, "bestellungen-pr\u00fcfen").start();
    new Thread(Named::rest, "order-validator-\u6ce8\u6587").start();
    System.out.println("ready");
  }
}
