<?php
// Spends its time 3:1 in two methods, in a callback, and asleep. usage: cart.php SECONDS
// It prints what each took by its own clock, as "name nanoseconds".

namespace Shop;

class Cart {
    function heavy() {
        for ($sum = $step = 0; $step < 300000; ++$step) {
            $sum = ($sum + self::price($step)) % 1009; // The hot line.
        }
    }

    function light() {
        for ($sum = $step = 0; $step < 100000; ++$step) {
            $sum = ($sum + self::price($step)) % 1009;
        }
    }

    function order() {
        $items = range(1, 2000);
        usort($items, fn($one, $other) => self::price($one) <=> self::price($other));
    }

    function nap() {
        usleep(300000);
    }

    static function price($item) {
        return $item * 7 % 13;
    }
}

function cpu_time() {
    $used = getrusage();
    return 1e9 * ($used["ru_utime.tv_sec"] + $used["ru_stime.tv_sec"])
        + 1e3 * ($used["ru_utime.tv_usec"] + $used["ru_stime.tv_usec"]);
}

function timed($cart, $name, &$spent, $clock) {
    $start = $clock();
    $cart->$name(); // The call.
    $spent[$name] = ($spent[$name] ?? 0) + $clock() - $start;
}

function serve($seconds, &$spent) {
    $cart = new Cart();
    timed($cart, "nap", $spent, fn() => hrtime(true));
    while (array_sum($spent) < $seconds * 1e9) {
        foreach (["heavy", "light", "order"] as $name) timed($cart, $name, $spent, cpu_time(...));
    }
}

$spent = [];
serve((float)($argv[1] ?? $_GET["seconds"]), $spent);
foreach ($spent as $name => $nanoseconds) echo "$name $nanoseconds\n";
