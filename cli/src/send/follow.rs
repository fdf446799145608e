//! `send --follow`: sends standard input in batches until it ends, or a signal ends it.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use chatpipe::Client;
use tokio::{sync::oneshot, time::sleep};

use super::{
    Args, Batches, Courier, Decoder, PATIENCE, Tail, Voice, fresh_id,
    input::{decoding, read},
    tell_empty, warn,
};
use crate::shutdown;

/// After a signal to end, how long `--follow` waits for the input's last words, and then for the
/// chat. Together they are less than the ten seconds that `docker stop` allows.
const LAST_WORDS: Duration = Duration::from_secs(1);
const LAST_TRY: Duration = Duration::from_secs(3);

/// Returns the exit code.
pub async fn follow(args: &Args, courier: Courier, voice: Voice) -> anyhow::Result<u8> {
    // The first line may be hours away, and a wrong credential should not wait for it.
    if let Err(error) = courier.client.with_retry_for(courier.retry_for).connect().await {
        return Ok(voice.fail(&error, None));
    }
    let courier = Courier { retry_for: args.delivery.retry_for.unwrap_or(PATIENCE), ..courier };
    let batches = Arc::new(Batches::new(args.delivery.log(Tail::DEFAULT)));
    let decoder = Decoder::new(args.reading.encoding, &args.target.tokens(None));
    let mut reading = start_reading(decoder, &batches, courier.client.clone())?;
    let sent = batches.send(&courier, voice).await;
    let mut rest = batches.rest();
    let code = match sent {
        Ok(0) if rest.is_blank() => tell_empty(voice),
        Ok(_) if rest.is_blank() => 0,
        Ok(_) => voice.tell(&courier.deliver("", &mut rest, fresh_id()).await, &mut rest),
        Err(code) => {
            if let Some(Ok(path)) = (!rest.is_blank()).then(|| rest.save()) {
                warn(format_args!("the lines after it are saved in {}", path.display()));
            }
            return Ok(code);
        }
    };
    // After a signal, the input may still be open.
    reading.try_recv().unwrap_or(Ok(())).map(|()| code)
}

/// Adds standard input to `batches` until it ends, or a signal ends it. After a signal, `client` has
/// one last try, so that what was read is either sent or saved.
fn start_reading(
    decoder: Decoder,
    batches: &Arc<Batches>,
    client: Client,
) -> io::Result<oneshot::Receiver<anyhow::Result<()>>> {
    let (signal, lines) = (shutdown::requested()?, Arc::clone(batches));
    let feed = Arc::new(Mutex::new(decoding(decoder, move |text| lines.push(text))));
    let feed = move |bytes: &[u8]| feed.lock().expect("decoding does not panic")(bytes);
    let end = {
        let (feed, batches) = (feed.clone(), Arc::clone(batches));
        move || {
            feed(&[]);
            batches.end();
        }
    };
    let (finished, reading) = oneshot::channel();
    std::thread::spawn({
        let end = end.clone();
        move || {
            _ = finished.send(read(io::stdin(), feed));
            end();
        }
    });
    tokio::spawn(async move {
        signal.await;
        sleep(LAST_WORDS).await;
        end();
        sleep(LAST_TRY).await;
        client.close();
    });
    Ok(reading)
}
