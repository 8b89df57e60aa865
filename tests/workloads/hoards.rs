// Leaks 4 MB beside a function that borrows, once its input has a line.
use std::{hint::black_box, io::stdin, thread::sleep, time::Duration};

#[inline(never)]
fn borrow() {
    black_box(vec![1u8; 4000]);
}

#[inline(never)]
fn leak(kept: &mut Vec<Vec<u8>>) {
    kept.push(vec![2u8; 4000]); // the line that leaks
}

fn main() {
    let mut kept = Vec::with_capacity(100_000);
    println!("ready");
    stdin().read_line(&mut String::new()).unwrap();
    for _ in 0..1000 {
        borrow();
        leak(&mut kept);
        sleep(Duration::from_millis(2));
    }
    println!("done");
    stdin().read_line(&mut String::new()).unwrap();
}
