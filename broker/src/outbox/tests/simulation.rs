//! Random sends, retries, turns, Stops, disconnects, disk failures and crashes, against one promise:
//! each accepted message is delivered once or reported, never twice, in order per client and mode.

use std::collections::{BTreeMap, HashMap, HashSet};

use chatpipe_schema::{Mode, Status};
use fastrand::Rng;

use super::*;

const CLIENTS: [&str; 3] = ["a", "b", "c"];

/// What the backend is doing for the outbox.
enum Work {
    /// It has a turn that the host has not seen yet.
    Sending(Turn),
    /// It waits to learn the fate of this marker.
    Following(Marker),
}

struct World {
    rig: Rig,
    random: Rng,
    connected: bool,
    work: Option<Work>,
    /// A turn that the host has, and the agent has not taken up yet.
    pending: Option<Turn>,
    /// The markers that the host's history shows as taken up.
    history: HashSet<Marker>,
    /// What the model received, as client, mode and id.
    received: Vec<(String, Mode, String)>,
    /// Every request made, by ticket, as client and parameters.
    requests: Vec<(&'static str, Value)>,
}

fn options(resume: bool) -> OpenOptions {
    let limits = json!({ "maxTextBytes": 40, "maxHeld": 30, "wakeBudget": 5, "burst": 20 });
    let allow = CLIENTS.map(String::from).to_vec();
    OpenOptions { allow, allow_steering: vec!["a".into()], resume, ..limited(limits) }
}

impl World {
    fn step(mut self) -> Self {
        match self.random.u8(..100) {
            0..30 => self.send(),
            30..38 => self.retry(),
            38..62 => self.advance_backend(),
            62..74 => self.end_turn(Activity::Free),
            74..76 => self.end_turn(Activity::Stopped),
            76 => self.end_turn(Activity::Failed),
            77..81 => self.user_speaks(),
            81..83 => self.disconnect(),
            83..89 => self.connect(),
            89..91 => return self.crash(),
            91..94 => self.rig.outbox.store.set_failing(self.random.u8(..4) == 0),
            94 => _ = self.rig.act(|outbox, now| outbox.deliver_now(now, None)),
            95 => {
                let keys =
                    Vec::from_iter(self.random.choice(self.rig.state().held).map(|it| it.key));
                _ = self.rig.act(|outbox, now| outbox.discard(now, &keys));
            }
            _ => self.rig.wait(self.random.i64(0..5 * MINUTE)),
        }
        self.take_work();
        self
    }

    fn send(&mut self) {
        let id = format!("m{}", self.requests.len());
        let mut params = json!({ "text": id, "id": id });
        for (field, value) in [
            ("topic", json!("t")),
            ("ttlSeconds", json!(30)),
            ("mode", json!("steering")),
            ("wait", json!("delivered")),
        ] {
            if self.random.u8(..5) == 0 {
                params[field] = value;
            }
        }
        let client = self.random.choice(CLIENTS).unwrap();
        self.submit(client, params);
    }

    fn retry(&mut self) {
        if let Some((client, params)) = self.random.choice(&self.requests).cloned() {
            self.submit(client, params);
        }
    }

    fn submit(&mut self, client: &'static str, params: Value) {
        self.requests.push((client, params.clone()));
        self.rig.send_as(client, params);
    }

    fn take_work(&mut self) {
        let turns = self.rig.turns.drain(..).inspect(|turn| {
            assert!(self.connected && turn.may_go(&self.rig.chat), "handed over against a hold");
        });
        for work in turns.map(Work::Sending).chain(self.rig.traces.drain(..).map(Work::Following)) {
            assert!(self.work.replace(work).is_none(), "two turns at once");
        }
    }

    fn advance_backend(&mut self) {
        match self.work.take() {
            Some(Work::Sending(turn)) if !turn.may_go(&self.rig.chat) => {
                self.rig.finish(Outcome::NotSent("no longer free".into()));
            }
            Some(Work::Sending(turn)) => {
                self.work = Some(Work::Following(turn.marker.clone()));
                self.pending = Some(turn);
                self.change_chat(|chat| chat.activity = Activity::Busy);
            }
            work if self.pending.is_some() => {
                self.work = work;
                let turn = self.pending.take().unwrap();
                let messages = turn.messages.into_iter();
                self.received.extend(messages.map(|it| (it.client, turn.mode, it.id)));
                self.history.insert(turn.marker);
            }
            Some(Work::Following(marker)) if self.history.contains(&marker) => {
                self.rig.finish(Outcome::Delivered);
            }
            Some(Work::Following(_)) => self.rig.finish(Outcome::Uncertain("no trace".into())),
            None => {}
        }
    }

    fn end_turn(&mut self, activity: Activity) {
        if self.rig.chat.activity != Activity::Busy {
            return;
        }
        if activity == Activity::Free && self.pending.is_some() {
            return self.advance_backend();
        }
        let dropped = self.pending.take();
        self.change_chat(|chat| chat.activity = activity);
        // A backend that watches a steer being dropped knows that it never arrived.
        let is_watched = |work: &mut Work| {
            matches!((work, &dropped), (Work::Following(marker), Some(turn))
                if turn.mode == Mode::Steering && turn.marker == *marker)
        };
        if self.work.take_if(is_watched).is_some() {
            self.rig.finish(Outcome::NotSent("the steer was dropped".into()));
        }
    }

    fn user_speaks(&mut self) {
        if self.rig.chat.activity != Activity::Busy {
            self.change_chat(|chat| {
                (chat.activity, chat.user_turns) = (Activity::Busy, chat.user_turns + 1)
            });
        }
    }

    fn change_chat(&mut self, change: impl FnOnce(&mut ChatState)) {
        if self.connected { self.rig.update(change) } else { change(&mut self.rig.chat) }
    }

    fn disconnect(&mut self) {
        self.connected = false;
        self.rig.act(|outbox, now| outbox.handle_chat(now, None));
        if self.work.take().is_some() {
            self.rig.finish(Outcome::Lost);
        }
        if self.random.u8(..4) == 0 {
            // The host restarted, and lost what it had not saved.
            self.history.clear();
            self.end_turn(Activity::Failed);
        }
    }

    fn connect(&mut self) {
        self.connected = true;
        self.rig.update(|chat| chat.steering_room = true);
    }

    fn crash(mut self) -> Self {
        self.rig = self.rig.crash(options(self.random.u8(..4) > 0));
        Self { connected: false, work: None, ..self }
    }

    /// Mends everything, and lets the user keep the chat going until nothing is held.
    fn settle(mut self) -> Self {
        self.rig.outbox.store.set_failing(false);
        self.connect();
        for _ in 0..1000 {
            self.take_work();
            if self.rig.state().held.is_empty() && self.pending.is_none() {
                return self;
            } else if self.work.is_some() || self.pending.is_some() {
                self.advance_backend();
            } else {
                self.user_speaks();
                self.end_turn(Activity::Free);
                self.rig.wait(MINUTE);
            }
        }
        panic!("messages are stuck: {:?}", self.rig.holds());
    }

    /// Checks the promise, and counts the fates into `tally`.
    fn check(&self, tally: &mut BTreeMap<String, usize>) {
        let mut arrived = HashSet::new();
        for (_, _, id) in &self.received {
            assert!(arrived.insert(id), "{id} arrived twice");
        }
        let (mut fates, mut accepted_at, mut reviewed) =
            (HashMap::new(), HashMap::new(), HashSet::new());
        for (index, entry) in self.rig.audit.iter().enumerate() {
            let Some(id) = &entry.id else { continue };
            match entry.event.as_str() {
                "refused" | "duplicate" => continue,
                "accepted" => _ = accepted_at.insert(id, index),
                "review" => _ = reviewed.insert(id),
                _ => {}
            }
            fates.insert(id, entry.event.as_str());
            *tally.entry(entry.event.clone()).or_default() += 1;
        }
        let review = self.rig.state().review;
        for (id, fate) in &fates {
            match *fate {
                "delivered" => assert!(arrived.contains(id), "{id} was called delivered"),
                "expired" | "replaced" | "discarded" => {
                    assert!(!arrived.contains(id), "{id} {fate}")
                }
                "uncertain" | "review" => assert!(review.iter().any(|it| it.id == **id), "{id}"),
                _ => panic!("{id} was lost after being {fate}"),
            }
        }
        for response in self.rig.replies.iter().flatten().flatten() {
            assert!(fates.contains_key(&response.id), "{} was lost in silence", response.id);
            assert!(response.status != Status::Delivered || arrived.contains(&response.id));
        }
        // A leftover that is resumed late has been overtaken, with the user's knowledge.
        let mut latest = HashMap::new();
        for (client, mode, id) in self.received.iter().filter(|(.., id)| !reviewed.contains(id)) {
            let before = latest.insert((client, mode), accepted_at[id]);
            assert!(before < Some(accepted_at[id]), "{id} is out of order");
        }
    }
}

/// `CHATPIPE_SEEDS=5000 cargo test simulation` tries more.
#[test]
fn every_accepted_message_is_delivered_once_or_reported() {
    let seeds = std::env::var("CHATPIPE_SEEDS").map_or(40, |seeds| seeds.parse().unwrap());
    let mut tally = BTreeMap::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut world = World {
            rig: Rig::new(options(true)),
            random: Rng::with_seed(seed),
            connected: true,
            work: None,
            pending: None,
            history: HashSet::new(),
            received: Vec::new(),
            requests: Vec::new(),
        };
        for _ in 0..500 {
            world = world.step();
        }
        world.settle().check(&mut tally);
    }
    println!("{tally:?}");
    for fate in ["delivered", "expired", "replaced", "discarded", "uncertain", "review", "returned"]
    {
        assert!(tally.contains_key(fate), "no seed reached {fate}");
    }
}
