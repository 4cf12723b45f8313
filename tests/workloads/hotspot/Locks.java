// For the given seconds, threads contend for three kinds of lock, while others wait for no lock.

import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class Locks {
  static final Object monitor = new Object();
  static final Lock reentrant = new ReentrantLock(true);
  static final Lock write = new ReentrantReadWriteLock(true).writeLock();

  interface Task {
    void run() throws Exception;
  }

  static void holdMonitor() throws Exception {
    synchronized (monitor) {
      Thread.sleep(3);
    }
    Thread.sleep(1);
  }

  static void hold(Lock lock) throws Exception {
    lock.lock();
    try {
      Thread.sleep(3);
    } finally {
      lock.unlock();
    }
  }

  static void waitOnObject() throws Exception {
    Object own = new Object();
    synchronized (own) {
      own.wait(20);
    }
  }

  static void awaitCondition() throws Exception {
    Lock own = new ReentrantLock();
    own.lock();
    own.newCondition().await(20, TimeUnit.MILLISECONDS);
  }

  static void start(String name, Task task) {
    Runnable forever =
        () -> {
          try {
            while (true) task.run();
          } catch (Exception error) {
            throw new IllegalStateException(error);
          }
        };
    new Thread(forever, name).start();
  }

  public static void main(String[] arguments) throws Exception {
    for (int i = 0; i < 3; ++i) {
      start("monitor", Locks::holdMonitor);
      start("reentrant", () -> hold(reentrant));
      start("write", () -> hold(write));
    }
    start("idle-object", Locks::waitOnObject);
    start("idle-condition", Locks::awaitCondition);
    start("idle-latch", () -> new CountDownLatch(1).await(20, TimeUnit.MILLISECONDS));
    Executors.newFixedThreadPool(1, task -> new Thread(task, "idle-pool")).submit(() -> {});
    Thread.sleep((long) (Double.parseDouble(arguments[0]) * 1000));
    System.exit(0);
  }
}
