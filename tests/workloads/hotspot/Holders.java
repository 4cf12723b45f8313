// For the given seconds, one thread holds a lock of the given kind nearly all the time, while the
// given number of others want it for a moment. With "deadlock", two pairs of threads wait forever.

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.*;

public class Holders {
  static volatile Object monitor = new Object();
  static volatile long sink;

  static void pause(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  static void compact() {
    for (long end = System.nanoTime() + 2_000_000; System.nanoTime() < end; ) ++sink;
    pause(40);
  }

  static void with(Lock lock, Runnable action) {
    lock.lock();
    try {
      action.run();
    } finally {
      lock.unlock();
    }
  }

  static void synchronizedOn(Object object, Runnable action) {
    synchronized (object) {
      action.run();
    }
  }

  static void start(String name, Runnable action) {
    Runnable repeated =
        () -> {
          for (; ; pause(1)) action.run();
        };
    new Thread(repeated, name).start();
  }

  static void contend(String kind, int waiters) {
    ReadWriteLock both = new ReentrantReadWriteLock();
    Lock reentrant = new ReentrantLock();
    Lock held = kind.equals("write") ? both.writeLock() : kind.equals("read") ? both.readLock() : reentrant;
    Lock wanted = kind.equals("write") ? both.readLock() : kind.equals("read") ? both.writeLock() : reentrant;
    start(
        "holder",
        switch (kind) {
          case "monitor" -> () -> synchronizedOn(monitor, Holders::compact);
          // The holder takes it before it has a monitor, which the first waiter then makes.
          case "new-monitor" -> () -> synchronizedOn(monitor = new Object(), Holders::compact);
          default -> () -> with(held, Holders::compact);
        });
    for (int i = 0; i < waiters; ++i) {
      start(
          "waiter",
          kind.endsWith("monitor")
              ? () -> synchronizedOn(monitor, () -> ++sink)
              : () -> with(wanted, () -> ++sink));
    }
  }

  static void meet(CountDownLatch both) {
    for (both.countDown(); both.getCount() > 0; ) pause(1);
  }

  static void deadlock() {
    Object[] accounts = {new Object(), new Object()};
    Lock[] locks = {new ReentrantLock(), new ReentrantLock()};
    CountDownLatch all = new CountDownLatch(4);
    for (int i = 0; i < 2; ++i) {
      int first = i;
      Runnable secondMonitor = () -> { meet(all); synchronizedOn(accounts[1 - first], () -> {}); };
      Runnable secondLock = () -> { meet(all); with(locks[1 - first], () -> {}); };
      start("monitor-" + i, () -> synchronizedOn(accounts[first], secondMonitor));
      start("lock-" + i, () -> with(locks[first], secondLock));
    }
  }

  public static void main(String[] arguments) {
    if (arguments[1].equals("deadlock")) {
      deadlock();
    } else {
      contend(arguments[1], Integer.parseInt(arguments[2]));
    }
    pause((long) (Double.parseDouble(arguments[0]) * 1000));
    System.exit(0);
  }
}
