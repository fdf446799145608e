//! Sends COUNT messages on one client and prints each call's nanoseconds.

use std::{env, error::Error, time::Instant};

use chatpipe::{Status, blocking::Client};

fn main() -> Result<(), Box<dyn Error>> {
    let count: usize = env::args().nth(1).ok_or("give a count")?.parse()?;
    let client = Client::builder().name("bench").build_blocking()?;
    let mut times = Vec::with_capacity(count);
    for number in 0..count {
        let text = format!("message {number} from Rust");
        let start = Instant::now();
        let receipt = client.inject(text)?;
        times.push(start.elapsed().as_nanos().to_string());
        assert_eq!(receipt.status, Status::Accepted);
    }
    println!("{}", times.join("\n"));
    Ok(())
}
