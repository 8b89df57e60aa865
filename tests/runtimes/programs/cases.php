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
    function deep() { descend(200); }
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

    // Each closure is freed before the next one is compiled.
    function from_odd() { (eval('return function () { odd(); };'))(); }
    function from_evn() { (eval('return function () { evn(); };'))(); }
    function odd() { spin(); }
    function evn() { spin(); }
    function generated() { from_odd(); from_evn(); }

    echo "ready\n";
    for (;;) $argv[1]();
}
