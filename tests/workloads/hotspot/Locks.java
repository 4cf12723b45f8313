// For the given seconds, threads contend for three kinds of lock, while others wait for no lock.
// It prints how long they waited for each kind by its own clock, as "name nanoseconds".

import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.*;

public class Locks {
  static final Object monitor = new Object();
  static final Lock reentrant = new ReentrantLock(true);
  static final Lock write = new ReentrantReadWriteLock(true).writeLock();
  static final AtomicLong monitorWait = new AtomicLong();
  static final AtomicLong reentrantWait = new AtomicLong();
  static final AtomicLong writeWait = new AtomicLong();
  static volatile boolean running = true;

  interface Task {
    void run() throws Exception;
  }

  static void holdMonitor() throws Exception {
    long start = System.nanoTime();
    synchronized (monitor) {
      monitorWait.addAndGet(System.nanoTime() - start);
      Thread.sleep(3);
    }
    Thread.sleep(1);
  }

  static void hold(Lock lock, AtomicLong waited) throws Exception {
    long start = System.nanoTime();
    lock.lock();
    try {
      waited.addAndGet(System.nanoTime() - start);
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
    Runnable repeated =
        () -> {
          try {
            while (running) task.run();
          } catch (Exception error) {
            throw new IllegalStateException(error);
          }
        };
    new Thread(repeated, name).start();
  }

  public static void main(String[] arguments) throws Exception {
    for (int i = 0; i < 3; ++i) {
      start("monitor", Locks::holdMonitor);
      start("reentrant", () -> hold(reentrant, reentrantWait));
      start("write", () -> hold(write, writeWait));
    }
    start("idle-object", Locks::waitOnObject);
    start("idle-condition", Locks::awaitCondition);
    start("idle-latch", () -> new CountDownLatch(1).await(20, TimeUnit.MILLISECONDS));
    Executors.newFixedThreadPool(1, task -> new Thread(task, "idle-pool")).submit(() -> {});
    Thread.sleep((long) (Double.parseDouble(arguments[0]) * 1000));
    running = false;
    Thread.sleep(50); // For the last waits to end.
    System.out.printf("monitor %s%nreentrant %s%n", monitorWait, reentrantWait);
    System.out.printf("write %s%n", writeWait);
    System.exit(0);
  }
}
