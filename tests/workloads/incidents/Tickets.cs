// Tickets: ASP.NET Core on Kestrel.

using System;
using System.IO;
using System.IO.Compression;
using System.Linq;
using System.Net.Sockets;
using System.Text.Json;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Http;
using Microsoft.Extensions.Logging;

var builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
var app = builder.Build();
app.MapGet("/quote/{n}", (int n) => Results.Text($"{Tickets.Office.BestSeat(n)} {Tickets.Office.Print(n)}"));
app.MapGet("/availability", () => Results.Text($"{Tickets.Office.CountFreeSeats()}"));
app.MapGet("/metrics", () => Results.Text("{}"));
app.Run($"http://127.0.0.1:{Tickets.Office.Setting("PORT", 0)}");

namespace Tickets {

static class Office {
    public static int Setting(string name, int usual) =>
        int.TryParse(Environment.GetEnvironmentVariable(name), out int value) ? value : usual;

    static readonly int seats = Setting("RULES", 100) * 2000;

    public static double BestSeat(int guest) {
        double best = double.MaxValue;
        for (int seat = 0; seat < seats; ++seat) {
            best = Math.Min(best, Math.Sqrt(seat * 7 % 90 + guest % 90 + seat * 13 % 180));
        }
        return best;
    }

    public static long Print(int guest) {
        var packed = new MemoryStream();
        using (var packer = new DeflateStream(packed, CompressionLevel.Optimal, leaveOpen: true)) {
            JsonSerializer.Serialize(packer, Enumerable.Range(0, 4000).Select(line => new { guest, line }));
        }
        return packed.Length;
    }

    public static int CountFreeSeats() {
        int free = 0;
        for (int lookup = 0; lookup < Setting("LOOKUPS", 1); ++lookup) {
            using var backend = new TcpClient("127.0.0.1", Setting("BACKEND_PORT", 0));
            backend.Client.Send("GET / HTTP/1.1\r\n\r\n"u8);
            free += backend.Client.Receive(new byte[1000]);
        }
        return free;
    }
}

}
