// Spends its time 3:1 in two methods, and in the other shapes that .NET's code takes.
// usage: Cart SECONDS. It prints what each took by its own clock, as "name nanoseconds".

using System;
using System.Collections.Generic;
using System.Linq.Expressions;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

struct Item { public long Price; }

class Shelf<T> {
    [MethodImpl(MethodImplOptions.NoInlining)]
    public long Count<U>(int steps) => Cart.Spin(steps) + 1;
}

class Cart {
    [DllImport("libc")] static extern int clock_gettime(int clock, long[] time);
    [DllImport("libc")] static extern void qsort(long[] items, long count, long size, Order order);
    delegate int Order(ref long one, ref long other);

    static readonly Dictionary<string, long> spent = new();
    static long kept;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Spin(int steps) {
        long sum = 0;
        for (int step = 0; step < steps; ++step) sum = (sum + step * 7) % 1009; // The hot line.
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Heavy() {
        kept += Spin(1_500_000); // The heavy call.
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Light() { kept += Spin(500_000); }

    static void Generic() { kept += new Shelf<Item>().Count<string>(200_000); }

    static void Sort() {
        var items = new List<Item>();
        for (int step = 0; step < 100; ++step) items.Add(new Item { Price = step * 7 % 13 });
        items.Sort((one, other) => (int)(one.Price - other.Price + 0 * Spin(300)));
    }

    static void Native() { qsort(new long[20], 20, 8, (ref long _, ref long _) => (int)(0 * Spin(4000))); }

    static void Recover() {
        try { throw new InvalidOperationException(); }
        catch (InvalidOperationException) { kept += Spin(200_000); }
    }

    static async Task Fetch() {
        await Task.Yield();
        kept += Spin(200_000);
    }

    static readonly Func<long> compiled = Expression.Lambda<Func<long>>(
        Expression.Add(Expression.Call(typeof(Cart), "Spin", null, Expression.Constant(200_000)),
                       Expression.Constant(1L)), "priceRule", null).Compile();

    static long CpuTime() {
        var time = new long[2];
        clock_gettime(3, time);
        return time[0] * 1_000_000_000 + time[1];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Timed(string name, Action work) {
        long start = CpuTime();
        work(); // The call.
        spent[name] = spent.GetValueOrDefault(name) + CpuTime() - start;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Nap() { Thread.Sleep(300); ++kept; }

    static void Main(string[] arguments) {
        Nap();
        for (long end = CpuTime() + (long)(double.Parse(arguments[0]) * 1e9); CpuTime() < end;) {
            Timed("heavy", Heavy);
            Timed("light", Light);
            foreach (Action work in new Action[] { Generic, Sort, Native, Recover }) Timed("other", work);
            Fetch().Wait();
            kept += compiled();
        }
        foreach (var (name, nanoseconds) in spent) Console.WriteLine($"{name} {nanoseconds}");
    }
}
