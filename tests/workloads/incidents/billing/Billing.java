package com.example.billing;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.net.URL;
import java.security.MessageDigest;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.Pattern;

/** Invoices, on the JDK's own HTTP server. */
public class Billing {
  record Call(String number, int zone, double minutes) {}

  record Tariff(double minimum, double rate) {}

  static final String BACKEND = System.getenv("BACKEND_URL");
  static final int EXPORT_ROWS = setting("EXPORT_ROWS", 128);
  static final Pattern WANTED = Pattern.compile("(\\d+)-(\\d*[37])-.*(1|5)$");

  final Map<String, Double> metrics = new ConcurrentHashMap<>();
  final List<String> records = new ArrayList<>();
  final Tariff[] tariffs = new Tariff[setting("RULES", 100) * 2];
  final List<Call> archive = new LinkedList<>();
  final Map<Integer, byte[]> logos = new ConcurrentHashMap<>();
  final Queue<byte[]> sessions = new ConcurrentLinkedQueue<>();
  final Map<Integer, Integer> ledger = new HashMap<>();
  final Object accounts = new Object();
  final ExecutorService printers = Executors.newFixedThreadPool(1);

  static int setting(String name, int fallback) {
    return System.getenv(name) == null ? fallback : Integer.parseInt(System.getenv(name));
  }

  Billing() {
    for (int n = 0; n < 1200; n++) {
      records.add("555-" + n * 7919 % 10007 + "-" + n + "," + n % 7 + "," + n * 37 % 200 + ".25");
    }
    Arrays.setAll(tariffs, n -> new Tariff(5 + n % 40, 1 + n % 15));
    for (int n = setting("ARCHIVED_ORDERS", 0); n > 0; n--) archive.add(new Call("", n % 7, n));
  }

  void count(String name, double amount) {
    metrics.merge(name, amount, Double::sum);
  }

  List<Call> parseCalls() {
    List<Call> calls = new ArrayList<>();
    for (String line : records) {
      String[] fields = line.split(",");
      calls.add(new Call(fields[0], Integer.parseInt(fields[1]), Double.parseDouble(fields[2])));
    }
    return calls;
  }

  // Each step needs the last, so the cost is the same however the JIT compiler lays it out.
  double applyTariffs(List<Call> calls) {
    double total = 0;
    for (Call call : calls) {
      for (Tariff tariff : tariffs) total = (total + call.minutes + tariff.minimum) / tariff.rate;
    }
    return total;
  }

  int renderInvoice(List<Call> calls, double total) {
    StringBuilder invoice = new StringBuilder();
    for (Call call : calls) {
      invoice.append(String.format("%-20s %3d %8.2f%n", call.number, call.zone, call.minutes));
    }
    return invoice.append(total).length();
  }

  int createInvoice() {
    List<Call> calls = parseCalls();
    long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    double total = applyTariffs(calls);
    long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    count("pricing_seconds", (end - start) / 1e9);
    return renderInvoice(calls, total);
  }

  int searchCalls() {
    Set<String> found = new TreeSet<>();
    for (String line : records) {
      if (WANTED.matcher(line).find()) found.add(line);
    }
    return found.size();
  }

  int hashPassword(int n) throws Exception {
    MessageDigest sha = MessageDigest.getInstance("SHA-512");
    byte[] digest = Integer.toString(n).getBytes();
    for (int round = 0; round < 8000; round++) digest = sha.digest(digest);
    return digest[0];
  }

  int customerLogo(int n) {
    if (!logos.containsKey(n % 400)) {
      logos.put(n % 400, new byte[65536]);
      count("cached_bytes", 65536);
    }
    return logos.size();
  }

  int exportOrders() {
    List<byte[]> rows = new ArrayList<>();
    for (int order = 0; order < EXPORT_ROWS; order++) rows.add(new byte[4096]);
    count("churned_bytes", rows.size() * 4096);
    return rows.size();
  }

  int rememberSession(int n) {
    for (int page = 0; page < 32; page++) sessions.add(new byte[2048]);
    count("retained_bytes", 32 * 2048);
    return n;
  }

  int reserveCredit(int n) {
    synchronized (ledger) {
      return ledger.merge(n % 100, 1, Integer::sum);
    }
  }

  int settleLedger() throws IOException {
    synchronized (ledger) {
      try (InputStream answer = new URL(BACKEND).openStream()) {
        return answer.readAllBytes().length;
      }
    }
  }

  int printStatement() throws IOException {
    try (InputStream answer = new URL(BACKEND).openStream()) {
      return answer.readAllBytes().length;
    }
  }

  int awaitStatement() throws Exception {
    return printers.submit(this::printStatement).get();
  }

  int chargeAccount() throws InterruptedException {
    synchronized (accounts) {
      Thread.sleep(1000);
      synchronized (ledger) {
        return ledger.size();
      }
    }
  }

  int refundAccount() throws InterruptedException {
    synchronized (ledger) {
      Thread.sleep(1000);
      synchronized (accounts) {
        return ledger.size();
      }
    }
  }

  void auditRecords() {
    for (int round = 0; round < 200; round++) {
      List<String> shuffled = new ArrayList<>(records);
      Collections.shuffle(shuffled);
      Collections.sort(shuffled);
    }
    count("jobs", 1);
  }

  String showMetrics() {
    double collecting = 0;
    for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
      collecting += collector.getCollectionTime() / 1e3;
    }
    metrics.put("gc_seconds", collecting);
    var system = ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class);
    metrics.put("cpu_seconds", system.getProcessCpuTime() / 1e9);
    StringJoiner shown = new StringJoiner(",", "{", "}");
    metrics.forEach((name, value) -> shown.add("\"" + name + "\":" + value));
    return shown.toString();
  }

  Object route(String name, int n) throws Exception {
    return switch (name) {
      case "cart" -> createInvoice();
      case "search" -> searchCalls();
      case "signup" -> hashPassword(n);
      case "product" -> customerLogo(n);
      case "export" -> exportOrders();
      case "login" -> rememberSession(n);
      case "reserve" -> reserveCredit(n);
      case "restock" -> settleLedger();
      case "statement" -> awaitStatement();
      case "charge" -> chargeAccount();
      case "refund" -> refundAccount();
      case "metrics" -> showMetrics();
      default -> throw new NoSuchElementException(name);
    };
  }

  void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      String[] parts = exchange.getRequestURI().getPath().split("/");
      Object answer = route(parts[1], parts.length > 2 ? Integer.parseInt(parts[2]) : 0);
      byte[] body = answer.toString().getBytes();
      exchange.sendResponseHeaders(200, body.length);
      exchange.getResponseBody().write(body);
    } catch (Exception failure) {
      throw new IOException(failure);
    }
  }

  public static void main(String[] arguments) throws IOException {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    Billing billing = new Billing();
    Executors.newScheduledThreadPool(1)
        .scheduleAtFixedRate(billing::auditRecords, 15, 15, TimeUnit.SECONDS);
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", setting("PORT", 8080)), 128);
    server.createContext("/", billing::handle);
    server.setExecutor(Executors.newFixedThreadPool(16));
    server.start();
  }
}
