<?php
// usage: load.php pause|work SECONDS. See bench/runtimes.py.

function gaps_during(float $seconds): array {
    $gaps = [];
    for ($last = hrtime(true), $end = $last + $seconds * 1e9; $last < $end; $last = $now) {
        $now = hrtime(true);
        if ($now - $last > 2000) $gaps[] = $now - $last;
    }
    return $gaps;
}

function pause(float $seconds): void {
    gaps_during(1.5);
    $gaps = gaps_during($seconds) ?: [0];
    sort($gaps);
    printf("median_ns=%d total_ns=%d\n", $gaps[intdiv(count($gaps), 2)], array_sum($gaps));
}

function work(float $seconds): void {
    for ($end = hrtime(true) + $seconds * 1e9; hrtime(true) < $end;) {
        $rows = array_map(fn($n) => ["id" => $n, "name" => "item " . $n * 7 % 13], range(1, 300));
        $rows = json_decode(json_encode($rows), true);
        usort($rows, fn($one, $other) => strcmp($one["name"], $other["name"]));
        preg_replace_callback('/\d+/', fn($found) => htmlspecialchars("<$found[0]>"), serialize($rows));
    }
}

// Under frames that all differ, since recursion is cheaper to read.
for ($level = 0, $body = $argv[1]; $level < 32; $body = "level_" . $level++) {
    eval("function level_$level(\$seconds) { $body(\$seconds); }");
}
$body((float)$argv[2]);
