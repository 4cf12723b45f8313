// Computes, allocates and waits for a lock, each in a method of its own.
//
// src/formats/testing/samples/app.jfr.gz is a recording of it. The program starts the recording
// itself, with few events, so that the file is small and says nothing of the machine:
//
//   java tests/workloads/Busy.java app.jfr

import java.nio.file.Path;
import java.time.Duration;
import jdk.jfr.Recording;

public class Busy {
  static final Object lock = new Object();
  static volatile Object kept;

  static void compute() {
    long value = 1;
    for (int i = 0; i < 300_000_000; ++i) value = value * 31 + (value >> 7);
    kept = value;
  }

  static void allocate() {
    for (int i = 0; i < 20_000; ++i) kept = new byte[1024];
  }

  static void enter() {
    synchronized (lock) {
      kept = lock;
    }
  }

  public static void main(String[] arguments) throws Exception {
    try (Recording recording = new Recording()) {
      recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(20));
      recording.enable("jdk.ObjectAllocationInNewTLAB").withStackTrace();
      recording.enable("jdk.JavaMonitorEnter").withStackTrace();
      recording.enable("jdk.ActiveSetting");
      recording.start();
      Thread waiter = new Thread(Busy::enter, "waiter");
      synchronized (lock) {
        waiter.start();
        compute();
      }
      waiter.join();
      allocate();
      recording.stop();
      recording.dump(Path.of(arguments[0]));
    }
  }
}
