//! Sends COUNT messages with the text of FILE and any IMAGE, and prints each call's nanoseconds.

use std::{env, error::Error, fs, time::Instant};

use chatpipe::{Message, Status, attach, blocking::Client};

fn main() -> Result<(), Box<dyn Error>> {
    let count: usize = env::args().nth(1).ok_or("give a count")?.parse()?;
    let log = fs::read_to_string(env::args().nth(2).ok_or("give a file")?)?;
    let image = env::args().nth(3).map(fs::read).transpose()?;
    let client = Client::builder().name("bench").build_blocking()?;
    let mut times = Vec::with_capacity(count);
    for number in 0..count {
        let text = format!("message {number} from Rust{log}");
        let start = Instant::now();
        let mut message = Message::new(text);
        if let Some(bytes) = &image {
            message = message.attach(attach::image(bytes)?);
        }
        let receipt = client.inject(message)?;
        times.push(start.elapsed().as_nanos().to_string());
        assert_eq!(receipt.status, Status::Accepted);
    }
    println!("{}", times.join("\n"));
    Ok(())
}
