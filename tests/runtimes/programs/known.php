<?php
// The modes that tests/runtimes/languages.py describes.

function sixty() {
    for ($turns = 120000; $turns > 0; $turns--); // sixty
}

function thirty() {
    for ($turns = 60000; $turns > 0; $turns--); // thirty
}

function ten() {
    for ($turns = 20000; $turns > 0; $turns--); // ten
}

function split() {
    sixty();
    thirty();
    ten();
}

function descend($depth) {
    $depth == 1 ? sixty() : descend($depth - 1);
}

function timed() {
    $began = hrtime(true);
    for ($i = 0; $i < 20; $i++) descend(30);
    echo (hrtime(true) - $began) / 1e9 . "\n";
}

function nap($milliseconds) {
    usleep(1000 * $milliseconds);
}

function repeat($mode, $seconds) {
    for ($end = microtime(true) + $seconds; microtime(true) < $end; ) {
        if ($mode == "split") split();
        elseif ($mode == "deep") descend(200);
        elseif ($mode == "timed") timed();
        else nap($mode == "naps" ? 10 : 60000);
    }
}

echo "ready\n";
repeat($argv[1], $argv[2]);
