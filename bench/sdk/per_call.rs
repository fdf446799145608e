//! Sends COUNT messages that end with the text of FILE, and prints each call's nanoseconds.

use std::{env, error::Error, fs, time::Instant};

use chatpipe::{Status, blocking::Client};

fn main() -> Result<(), Box<dyn Error>> {
    let count: usize = env::args().nth(1).ok_or("give a count")?.parse()?;
    let log = fs::read_to_string(env::args().nth(2).ok_or("give a file")?)?;
    let client = Client::builder().name("bench").build_blocking()?;
    let mut times = Vec::with_capacity(count);
    for number in 0..count {
        let text = format!("message {number} from Rust{log}");
        let start = Instant::now();
        let receipt = client.inject(text)?;
        times.push(start.elapsed().as_nanos().to_string());
        assert_eq!(receipt.status, Status::Accepted);
    }
    println!("{}", times.join("\n"));
    Ok(())
}
