<?php
// PHP programs whose stacks are known. Usage: php cases.php CASE

namespace Shop {
    trait Priced {
        function price() { \spin(); }
    }

    class Cart {
        use Priced;

        static function open() { (new Cart)->total(); }
        function total() { \array_map(function () { $this->price(); }, [1]); }
    }
}

namespace {
    function spin($turns = 50000) {
        while ($turns > 0) $turns--; // spin
    }

    function names() {
        (new class { function go() { Shop\Cart::open(); } })->go();
    }

    function descend($depth) { $depth ? descend($depth - 1) : spin(); }
    function too_deep() { descend(2000); }

    function innermost() { for (;;) yield spin(); }
    function second() { yield from innermost(); }
    function first() { yield from second(); }
    function outermost() { yield from first(); }
    function generators() { foreach (outermost() as $ignored); }

    function in_fiber() { for (;;) Fiber::suspend(spin()); }
    function fibers() {
        $fiber = new Fiber('in_fiber');
        for ($fiber->start(); ; $fiber->resume());
    }

    function compare($left, $right) { spin(); return $left <=> $right; }
    function called_back() { $list = [3, 1, 2]; usort($list, 'compare'); }

    // No instruction here calls or throws, so none is written to the frame.
    function lines() {
        for ($i = 0; $i < 30000; $i++); // three quarters
        for ($i = 0; $i < 10000; $i++); // one quarter
    }

    // Each closure is freed before the next is compiled. PHP names its file after the eval's line.
    function generated() {
        $code = 'return function ($turns) { while ($turns > 0) $turns--; };';
        (eval($code))(90000); // long
        (eval($code))(30000); // short
    }

    // The test finds the frame of `marked` by its argument, and overwrites it.
    function forever() { echo "inside\n"; for (;;) spin(); }
    function marked($mark) { forever(); }
    function corrupt() { marked(hexdec("5eed5eed") << 24); }

    function in_read($socket) { fgets($socket); }
    function waits() {
        $pair = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
        in_read($pair[0]);
    }

    echo "ready\n";
    for (;;) $argv[1]();
}
