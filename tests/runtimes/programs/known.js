// The modes that tests/runtimes/languages.py describes.
const fs = require("fs");
const cell = new Int32Array(new SharedArrayBuffer(4));
let sink = 0;
let rounds = 10000;

// The loops stay within small integers, so that no tier makes one dearer than the others.
function sixty(seed) {
    let x = seed | 0;
    for (let i = 6 * rounds; i > 0; i--) x = ((x << 5) ^ x ^ i) & 0xffff; // sixty
    return x;
}

function thirty(seed) {
    let x = seed | 0;
    for (let i = 3 * rounds; i > 0; i--) x = ((x << 5) ^ x ^ i) & 0xffff; // thirty
    return x;
}

function ten(seed) {
    let x = seed | 0;
    for (let i = rounds; i > 0; i--) x = ((x << 5) ^ x ^ i) & 0xffff; // ten
    return x;
}

function split(x) {
    rounds = 5000 + ((rounds * 31 + 7) % 9973); // so that it cannot keep step with the samples
    return ten(thirty(sixty(x)));
}

function descend(depth, x) {
    return depth == 1 ? sixty(x) : descend(depth - 1, x) + 1;
}

function timed(x) {
    const began = performance.now();
    for (let i = 0; i < 100; i++) x = descend(30, x);
    fs.writeSync(1, `${(performance.now() - began) / 1000}\n`);
    return x;
}

function nap(milliseconds) {
    Atomics.wait(cell, 0, 0, milliseconds);
    return 0;
}

function repeat(work, milliseconds) {
    for (const end = Date.now() + milliseconds; Date.now() < end; ) sink = work(sink);
}

const [mode, seconds] = process.argv.slice(2);
const work = {
    split,
    timed,
    deep: (x) => descend(200, x),
    naps: () => nap(10),
    sleep: () => nap(60000),
}[mode];
// By CPU time, which the compilers have then had too.
while (["split", "deep"].includes(mode) && process.cpuUsage().user < 500000) repeat(work, 50);
fs.writeSync(1, "ready\n");
repeat(work, 1000 * seconds);
