// Virtual threads that wait in several ways, until its input ends. Needs Java 21 to run.
// The argument is how many sleep. It prints the port of the backend that ten others wait for.

import java.net.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class Parked {
  static final Lock ledger = new ReentrantLock();
  static final CountDownLatch never = new CountDownLatch(1);

  static Void nap(int depth) throws Exception {
    if (depth > 0) return nap(depth - 1);
    Thread.sleep(3_600_000);
    return null;
  }

  static Void audit() throws Exception {
    ledger.lock();
    never.await();
    return null;
  }

  static Void book() {
    ledger.lock();
    return null;
  }

  static Void fetch(int port) throws Exception {
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.getInputStream().read();
    }
    return null;
  }

  static void start(Callable<Void> task) throws Exception {
    Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, new FutureTask<>(task));
  }

  public static void main(String[] arguments) throws Exception {
    ServerSocket backend = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    ExecutorService executor =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    for (int i = Integer.parseInt(arguments[0]); i > 0; --i) executor.submit(() -> nap(3));
    start(Parked::audit);
    while (!((ReentrantLock) ledger).isLocked()) Thread.sleep(1);
    for (int i = 0; i < 5; ++i) start(Parked::book);
    for (int i = 0; i < 10; ++i) start(() -> fetch(backend.getLocalPort()));
    Thread.sleep(300);
    System.gc();
    System.out.println(backend.getLocalPort());
    System.in.read();
    backend.close();
    System.exit(executor.isShutdown() ? 1 : 0);
  }
}
