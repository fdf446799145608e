//! The floor for any server: a Unix socket that returns each byte it gets.

use std::{
    io::{Read, Write},
    os::unix::net::UnixListener,
    path::Path,
    thread,
};

pub fn serve(socket: &Path) -> anyhow::Result<()> {
    for stream in UnixListener::bind(socket)?.incoming() {
        let mut stream = stream?;
        thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = stream.read(&mut buffer)
                && stream.write_all(&buffer[..length]).is_ok()
            {}
        });
    }
    Ok(())
}
