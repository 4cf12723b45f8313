// usage: Load pause|work SECONDS. See bench/runtimes.py.

using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Text.Json;
using System.Text.RegularExpressions;

static class Load {
    static List<long> GapsDuring(double seconds) {
        var gaps = new List<long> { 0 };
        for (long last = Stopwatch.GetTimestamp(), end = last + (long)(seconds * 1e9), now; last < end; last = now) {
            now = Stopwatch.GetTimestamp();
            if (now - last > 2000) gaps.Add(now - last);
        }
        return gaps;
    }

    static void pause(double seconds) {
        GapsDuring(1.5);
        var gaps = GapsDuring(seconds).Order().ToList();
        Console.WriteLine($"median_ns={gaps[gaps.Count / 2]} total_ns={gaps.Sum()}");
    }

    static void work(double seconds) {
        for (var watch = Stopwatch.StartNew(); watch.Elapsed.TotalSeconds < seconds;) {
            var rows = Enumerable.Range(0, 300).ToDictionary(n => $"item {n}", n => n * 7 % 13);
            string text = JsonSerializer.Serialize(rows.OrderBy(row => row.Value).GroupBy(row => row.Value % 9));
            JsonDocument.Parse(Regex.Replace(text, @"item (\d+)", found => found.Groups[1].Value)).Dispose();
        }
    }

    // Recursion costs as much to walk as frames that differ.
    static int Nested(int depth, Action body) {
        if (depth == 0) body();
        return depth == 0 ? 0 : Nested(depth - 1, body) ^ depth;
    }

    static void Main(string[] arguments) {
        Action<double> body = arguments[0] == "pause" ? pause : work;
        Nested(32, () => body(double.Parse(arguments[1])));
    }
}
