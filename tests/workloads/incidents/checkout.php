<?php
// A checkout: PHP-FPM behind nginx.

namespace Shop;

class Checkout {
    function shippingCost(int $parcel): float {
        $best = INF;
        for ($depot = 0; $depot < (getenv("RULES") ?: 100) * 60; ++$depot) {
            $best = min($best, hypot($depot * 7 % 90 - $parcel % 90, $depot * 13 % 180));
        }
        return $best;
    }

    function renderReceipt(int $parcel): int {
        $lines = array_map(fn($line) => ["parcel" => $parcel, "line" => "line $line"], range(1, 3000));
        return strlen(gzdeflate(json_encode($lines, JSON_PRETTY_PRINT)));
    }

    function checkStock(): int {
        $stock = 0;
        for ($lookup = 0; $lookup < (getenv("LOOKUPS") ?: 1); ++$lookup) {
            $backend = fsockopen("127.0.0.1", (int)getenv("BACKEND_PORT"));
            fwrite($backend, "GET / HTTP/1.1\r\n\r\n");
            $stock += strlen(stream_get_line($backend, 1000, "}"));
        }
        return $stock;
    }
}

$checkout = new Checkout();
$parcel = (int)basename($_SERVER["REQUEST_URI"]);
$body = json_encode($parcel ? [$checkout->shippingCost($parcel), $checkout->renderReceipt($parcel)] : $checkout->checkStock());
header("Content-Length: " . strlen($body));
echo $body;
