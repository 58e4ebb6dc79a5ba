//! Random launches on one pipe, against a model queue: nothing is lost, duplicated, torn or needlessly refused.
//!
//! Requests of one launch are served in any order, so the model keeps each packet's launch and reservation, and checks
//! that some order explains what was read.

use std::collections::BTreeMap;

use scoria_conformance::{Client, Pipe, Program, Random, Range, Route, args, testing};

const MAX_SIZE: usize = 9;
const PIPES: u64 = 6;
const LAUNCHES: usize = 60;
const NOT_ASKED: i32 = -1;

/// A packet in the model, which is keyed by serial number. Those of one reservation are consecutive.
#[derive(Clone, Copy)]
struct Held {
    launch: usize,
    starts_run: bool,
    ends_run: bool,
}

struct Trial<'a> {
    cl: &'a Client,
    /// One for each kind of team; the first is for plain reads and writes.
    programs: &'a [Program],
    pipe: Pipe,
    bytes: usize,
    capacity: usize,
    random: Random,
    held: BTreeMap<u32, Held>,
    serial: u32,
    context: String,
}

impl Trial<'_> {
    /// A packet is its serial number, then bytes that depend on it.
    fn packet(&self, serial: u32) -> Vec<u8> {
        let mut random = Random(serial.into());
        serial
            .to_le_bytes()
            .into_iter()
            .chain(std::iter::repeat_with(|| random.bits() as u8))
            .take(self.bytes)
            .collect()
    }

    /// Runs a kernel on random requests, of which `available` packets can be served. Returns the first slot in
    /// `packets` and the size of each that was granted.
    fn launch(&mut self, kernel: &str, packets: &mut Vec<u8>, available: usize) -> Vec<(usize, usize)> {
        let team = self.random.below(self.programs.len());
        let group = self.random.pick(&[1, 5, 16, 24]);
        let items = group * (1 + self.random.below(4));
        let largest = if team == 0 { 1 } else { self.random.pick(&[1, 3, MAX_SIZE]) };
        let sizes: Vec<_> = (0..items).map(|_| 1 + self.random.below(largest) as u32).collect();
        let mut granted = vec![NOT_ASKED; items];
        *packets = (0..(items * MAX_SIZE) as u32).flat_map(|slot| self.packet(self.serial + slot)).collect();
        let arguments = args![&self.pipe, &sizes, &mut *packets, &mut granted];
        self.cl.run(&self.programs[team], kernel, Range::new(items).local(group), arguments);

        let context =
            format!("{}: {kernel} by team {team} in groups of {group}, {sizes:?} gave {granted:?}", self.context);
        let answered =
            |answer| (0..items).filter(|&i| granted[i] == answer).map(|i| (i * MAX_SIZE, sizes[i] as usize)).collect();
        let (served, refused): (Vec<_>, Vec<_>) = (answered(1), answered(0));
        assert!(served.len() + refused.len() >= if team < 2 { items } else { items / group }, "{context}");
        let left = available.checked_sub(served.iter().map(|(_, size)| size).sum());
        let left = left.unwrap_or_else(|| panic!("{context}, though only {available} were available"));
        assert!(refused.iter().all(|&(_, size)| size > left), "{context}, though {left} were left");
        self.context = context;
        served
    }

    fn put(&mut self, launch: usize) {
        let mut packets = Vec::new();
        for (first, size) in self.launch("put", &mut packets, self.capacity - self.held.len()) {
            let held =
                |k| (self.serial + (first + k) as u32, Held { launch, starts_run: k == 0, ends_run: k + 1 == size });
            self.held.extend((0..size).map(held));
        }
        self.serial += (packets.len() / self.bytes) as u32;
    }

    fn take(&mut self) {
        let mut packets = Vec::new();
        let mut newest = 0;
        for (first, size) in self.launch("take", &mut packets, self.held.len()) {
            let mut previous: Option<(u32, Held)> = None;
            for packet in packets.chunks(self.bytes).skip(first).take(size) {
                let serial = u32::from_le_bytes(*packet.first_chunk().unwrap());
                assert_eq!(packet, self.packet(serial), "{}: torn", self.context);
                let held =
                    self.held.remove(&serial).unwrap_or_else(|| panic!("{}: {serial} is not held", self.context));
                let follows = previous.is_none_or(|(before, last)| match last.ends_run {
                    true => held.starts_run && held.launch >= last.launch,
                    false => serial == before + 1,
                });
                assert!(follows, "{}: {serial} is out of order", self.context);
                (previous, newest) = (Some((serial, held)), newest.max(held.launch));
            }
        }
        assert!(
            self.held.values().all(|held| held.launch >= newest),
            "{}: an older packet was passed over",
            self.context
        );
        // What is left is whole reservations, but for the tail of one.
        let lacks_previous =
            |(serial, held): &(&u32, &Held)| !held.starts_run && !self.held.contains_key(&(*serial - 1));
        let lacks_next = |(serial, held): (&u32, &Held)| !held.ends_run && !self.held.contains_key(&(serial + 1));
        let is_whole = self.held.iter().filter(lacks_previous).count() <= 1 && !self.held.iter().any(lacks_next);
        assert!(is_whole, "{}: reservations were interleaved", self.context);
    }
}

fn check(route: Route, unit: &str, bytes: usize) {
    let cl = testing::client();
    let build = |team| {
        let options = format!("-DUNIT={unit} -DBYTES={bytes} -DMAX_SIZE={MAX_SIZE} -DTEAM={team}");
        cl.build_with(route, include_str!("data/pipe_model.cl"), &options)
    };
    let programs = [0, 1, 2, 3].map(build);
    for seed in 0..PIPES {
        let mut random = Random(seed << 16 | bytes as u64);
        let capacity = [1, 7, 64, 20 + random.below(60), 100 + random.below(200), 1000][seed as usize];
        let pipe = cl.pipe(bytes as u32, capacity as u32).unwrap();
        let (held, context) = Default::default();
        let mut trial = Trial { cl: &cl, programs: &programs, pipe, bytes, capacity, random, held, serial: 0, context };
        for launch in 0..LAUNCHES {
            trial.context = format!("seed {seed}, launch {launch}, {} of {capacity} held", trial.held.len());
            // The pipe tends to fill in the first half and to drain in the second.
            if trial.random.below(3) < if launch < LAUNCHES / 2 { 2 } else { 1 } {
                trial.put(launch)
            } else {
                trial.take()
            }
            let mut count = [0u32];
            cl.run(&programs[0], "count", 1, args![&trial.pipe, &mut count]);
            assert_eq!(count[0] as usize, trial.held.len(), "{}", trial.context);
        }
    }
}

#[test]
fn word_packets_follow_the_model() {
    check(Route::Source, "uint", 4);
}

#[test]
fn unaligned_packets_follow_the_model() {
    check(Route::O0, "uchar", 7);
}

#[test]
fn large_packets_follow_the_model() {
    check(Route::O2, "uint4", 1024);
}
