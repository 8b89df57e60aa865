// A chase through a field that Rust is free to move, by way of a slice.
use std::time::Instant;

pub struct Entry {
    pub label: [u8; 100],
    pub successor: usize,
}

#[inline(never)]
fn walk(entries: &[Entry], mut at: usize) -> usize {
    for _ in 0..100_000 {
        at = entries[at].successor;
    }
    at
}

fn main() {
    let count = 1 << 18;
    let entries: Vec<Entry> = (0..count)
        .map(|i| Entry { label: [0; 100], successor: (i * 1664525 + 1013904223) % count })
        .collect();
    let seconds: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("ready");
    let (began, mut at) = (Instant::now(), 0);
    while began.elapsed().as_secs_f64() < seconds {
        at = walk(&entries, at);
    }
    println!("{} {}", at, entries[at].label[0]);
}
