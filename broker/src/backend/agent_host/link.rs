//! Runs one chat's connection: feeds its mirror, publishes its state, and flies its turns.

use std::sync::Arc;

use async_trait::async_trait;
use chatpipe_schema::control::Failure;
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, sleep_until},
};

use super::{
    choices::Memory,
    connection::{self, Connection},
    flight::{self, Flight, Step},
    mirror::Mirror,
    protocol::{Envelope, Fields, Notification},
};
use crate::{
    backend::{ChatLink, ChatPort, ChatState, Outcome, Turn},
    marker::Marker,
};

/// Follows the chat until the connection ends or the returned link is dropped.
pub fn start(
    connection: Connection,
    mirror: Mirror,
) -> Result<(ChatLink, watch::Receiver<Memory>), Failure> {
    let mut link = Link {
        states: watch::Sender::default(),
        memory: watch::Sender::default(),
        flights: Vec::new(),
        drops_signatures: false,
        connection,
        mirror,
    };
    while let Some(frame) = link.connection.next_kept() {
        link.handle_frame(&frame).map_err(connection::unreadable)?;
    }
    link.publish();
    let (states, memory) = (link.states.subscribe(), link.memory.subscribe());
    let (jobs, inbox) = mpsc::channel(1);
    tokio::spawn(async move {
        if let Err(failure) = link.run(inbox).await {
            tracing::debug!("lost an agent-host chat: {}", failure.message);
        }
    });
    Ok((ChatLink { states, port: Arc::new(Port(jobs)) }, memory))
}

enum Job {
    HandOver(Turn),
    Trace(Marker),
}

type Reply = oneshot::Sender<Outcome>;

struct Port(mpsc::Sender<(Job, Reply)>);

impl Port {
    /// `None` if the link had already ended.
    async fn ask(&self, job: Job) -> Option<Outcome> {
        let (reply, outcome) = oneshot::channel();
        self.0.send((job, reply)).await.ok()?;
        Some(outcome.await.unwrap_or(Outcome::Lost))
    }
}

#[async_trait]
impl ChatPort for Port {
    async fn hand_over(&self, turn: Turn) -> Outcome {
        self.ask(Job::HandOver(turn)).await.unwrap_or_else(never_offered)
    }

    async fn trace(&self, marker: &Marker) -> Outcome {
        self.ask(Job::Trace(marker.clone())).await.unwrap_or(Outcome::Lost)
    }
}

fn never_offered() -> Outcome {
    Outcome::NotSent("the connection to VS Code had ended".to_owned())
}

/// Fields drop in this order, so the state closes before a flight is reported lost.
struct Link {
    states: watch::Sender<ChatState>,
    memory: watch::Sender<Memory>,
    /// More than one only if the broker gave up on a call.
    flights: Vec<(Flight, Reply)>,
    /// Once the host has echoed a turn as the user's, it is offered no other.
    drops_signatures: bool,
    connection: Connection,
    mirror: Mirror,
}

impl Link {
    async fn run(mut self, mut inbox: mpsc::Receiver<(Job, Reply)>) -> Result<(), Failure> {
        let ended = self.serve(&mut inbox).await;
        drop(self);
        inbox.close();
        while let Some((job, reply)) = inbox.recv().await {
            if matches!(job, Job::HandOver(_)) {
                let _ = reply.send(never_offered());
            }
        }
        ended
    }

    async fn serve(&mut self, inbox: &mut mpsc::Receiver<(Job, Reply)>) -> Result<(), Failure> {
        loop {
            let deadline = self.flights.iter().filter_map(|(flight, _)| flight.deadline).min();
            tokio::select! {
                // Events come first, so that a turn is judged against all that has arrived.
                biased;
                frame = self.connection.next() => {
                    // After an event that cannot be read, only a new snapshot is to be trusted.
                    if !self.handle_frame(&frame?).map_err(connection::unreadable)? {
                        continue;
                    }
                    self.publish();
                }
                job = inbox.recv() => match job {
                    Some((job, reply)) => self.handle_job(job, reply).await?,
                    None => return Ok(()),
                },
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {}
            }
            self.poll_flights().await?;
        }
    }

    /// Returns whether the frame may have changed anything.
    fn handle_frame(&mut self, frame: &str) -> serde_json::Result<bool> {
        let Notification { method: Some(method), params: Some(params) } =
            serde_json::from_str(frame)?
        else {
            return Ok(false);
        };
        match &*method {
            "action" => self.handle_action(&serde_json::from_str(params.get())?),
            "root/sessionRemoved" => {
                let session: String =
                    serde_json::from_str::<Fields>(params.get())?.get("session")?;
                Ok(self.mirror.session_removed(&session))
            }
            _ => Ok(false),
        }
    }

    fn handle_action(&mut self, envelope: &Envelope<'_>) -> serde_json::Result<bool> {
        let rejection = envelope.rejection_reason.as_ref().map(|why| connection::reason(&why.0));
        let changed = rejection.is_none() && self.mirror.apply(envelope)?;
        let ours = envelope.origin.as_ref().filter(|by| by.client_id == self.connection.client_id);
        let Some(origin) = ours else { return Ok(changed) };
        for (flight, _) in &mut self.flights {
            let sequence = origin.client_seq.cast_unsigned();
            flight.handle_echo(sequence, rejection.clone(), &self.mirror.turns);
            self.drops_signatures |= flight.echo_unsigned;
        }
        Ok(true)
    }

    async fn handle_job(&mut self, job: Job, reply: Reply) -> Result<(), Failure> {
        let refusal = match job {
            Job::Trace(marker) => {
                self.flights.push((Flight::new(marker, None), reply));
                return Ok(());
            }
            // The broker dropped the call while it waited here, as on a revocation.
            Job::HandOver(_) if reply.is_closed() => return Ok(()),
            Job::HandOver(_) if self.drops_signatures => Outcome::Refused(flight::UNSIGNED.into()),
            Job::HandOver(turn) if turn.may_go(&self.mirror.state()) => {
                let marker = turn.marker.clone();
                self.mirror.turns.forget(&marker);
                let offer = flight::offer(turn, &self.mirror);
                let sequence = self.connection.dispatch(self.mirror.chat_uri(), offer).await?;
                self.flights.push((Flight::new(marker, Some(sequence)), reply));
                return Ok(());
            }
            Job::HandOver(_) => Outcome::NotSent("the chat was no longer free".to_owned()),
        };
        let _ = reply.send(refusal);
        Ok(())
    }

    async fn poll_flights(&mut self) -> Result<(), Failure> {
        let mut index = 0;
        while let Some((flight, _)) = self.flights.get_mut(index) {
            match flight.poll(&self.mirror, Instant::now()) {
                Step::Wait => index += 1,
                Step::Dispatch(action) => {
                    self.connection.dispatch(self.mirror.chat_uri(), *action).await?;
                }
                Step::Done(outcome) => {
                    let _ = self.flights.remove(index).1.send(outcome);
                }
                Step::HangUp => return Err(connection::no_answer()),
            }
        }
        Ok(())
    }

    fn publish(&self) {
        publish(&self.states, self.mirror.state());
        publish(&self.memory, self.mirror.choices.memory.clone());
    }
}

fn publish<T: PartialEq>(sender: &watch::Sender<T>, value: T) {
    sender.send_if_modified(|old| std::mem::replace(old, value) != *old);
}
