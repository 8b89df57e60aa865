// What is particular to V8, for test_node.py: `hard.js MODE SECONDS`.
const crypto = require("crypto");
const fs = require("fs");
const threads = require("worker_threads");
const vm = require("vm");

// By the clock, as the optimizer makes the loop several times as fast under one caller as under another.
function spin(x) {
    for (const end = performance.now() + 0.2; performance.now() < end; )
        for (let i = 0; i < 10000; i++) x = (Math.imul(x, x) + i) & 0xfffffff;
    return x;
}

// So short that much of the time goes into making frames and taking them down.
const table = new Map([[1, 2]]);
function first(x) {
    return second(x + 1, "more than it takes") & 0xffff; // first
}
function second(x) {
    return third(x) + [x].map(fourth)[0]; // second
}
function third(x) {
    return /a+b/.test("aaab" + (x & 3)) + table.get(1); // third
}
function fourth(x) {
    return Math.pow(x, 0.3) | 0; // fourth
}
function calls() {
    for (let i = 0, x = 0; i < 2000; i++) x = first(x); // calls
}

// Each pair is made, optimized, given up and collected, and the next takes its place.
let made = 0;
let kept = [];
function churn() {
    const kind = ++made % 2 ? "odd" : "evn";
    const work = vm.runInThisContext(
        `(function () {
            function ${kind}Inner(o) { return { x: (o.x * 31 + ${made}) & 0xffff }; }
            return function ${kind}Outer(o) {
                for (let i = 0; i < 300000; i++) o = ${kind}Inner(i == 250000 ? { y: 1, x: 0.5 } : o);
            };
        })()`,
        { filename: `${kind}.js` },
    );
    (kind == "odd" ? callOdd : callEvn)(work);
    kept = [work, ...kept.slice(0, 3)];
    if (made % 7 == 0) gc();
}
function callOdd(work) {
    work({ x: 1 });
}
function callEvn(work) {
    work({ x: 1 });
}

const shop = { cart: {} };
shop.cart.total = function () {
    return (() => 計算𠮷())();
};
function 計算𠮷() {
    return eval("(function evaluated() { return spin(1); })")();
}

// Native code calls the replacer.
function replacer() {
    return spin(1);
}
function calledBack() {
    JSON.stringify(1, replacer);
}

async function resumed() {
    await null;
    spin(1);
}

// It exports a function that calls the one that it imports.
const bytes = "0061736d01000000 010401600000 0207010161016200 00 03020100 07050101630001 0a0601040010000b";
let wasm;
function assembly() {
    wasm ??= new WebAssembly.Instance(
        new WebAssembly.Module(Buffer.from(bytes.replaceAll(" ", ""), "hex")),
        { a: { b: replacer } },
    );
    wasm.exports.c();
}

// A script of 8 million characters of two bytes each, which is cut out of a longer text.
let farFunction;
function far() {
    const source = `x${"// 遠\u010a".padEnd(39).concat("\n").repeat(200000)}(function faraway() {
        for (let i = 0, x = 1; i < 20000; i++) x = (Math.imul(x, x) + i) & 0xfffffff; })`;
    farFunction ??= vm.runInThisContext(source.slice(1), { filename: "far.js", lineOffset: 7 });
    for (let i = 0; i < 1000; i++) farFunction();
}

// It never touches the heap again, so the test may overwrite that. Not with SHA, whose code for
// AVX2 keeps the way to its caller below the stack pointer, where a copy of the stack has nothing.
function endless(depth) {
    if (depth) return endless(depth - 1) + 1;
    fs.writeSync(1, "ready\n");
    crypto.pbkdf2Sync("a", "b", 2e9, 32, "md5");
}

async function repeat(work, milliseconds) {
    for (const end = Date.now() + milliseconds; Date.now() < end; ) await work();
}

function various() {
    shop.cart.total();
    calledBack();
    assembly();
    return resumed();
}

async function main([mode, seconds]) {
    if (mode == "endless") endless(100);
    if (mode == "worker") return new threads.Worker(__filename, { argv: ["calls", seconds] });
    const work = { calls, churn, various, far }[mode];
    await repeat(work, 300);
    fs.writeSync(1, "ready\n");
    await repeat(work, 1000 * seconds);
}

main(process.argv.slice(2));
