//! Each is its namesake in `../models`, with enum members as their numbers.

use crate::State;

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct TwoPhaseCommit {
    participants: [u8; 8],
    sent: [bool; 8],
    seen: [bool; 8],
    decision: u8,
}

impl State for TwoPhaseCommit {
    fn steps(&self, step: &mut impl FnMut(&dyn Fn(&mut Self))) {
        if self.decision == 0 {
            step(&|state| state.decision = 2);
            if !self.seen.contains(&false) {
                step(&|state| state.decision = 1);
            }
        }
        for p in 0..8 {
            if self.participants[p] == 0 {
                step(&|state| (state.participants[p], state.sent[p]) = (1, true));
                step(&|state| state.participants[p] = 3);
            }
            match self.decision {
                0 if self.sent[p] => step(&|state| state.seen[p] = true),
                0 => {}
                decision => step(&|state| state.participants[p] = decision + 1),
            }
        }
    }

    fn is_sound(&self) -> bool {
        !(self.participants.contains(&2) && self.participants.contains(&3))
    }
}

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct FilterLock {
    phase: [u8; 5],
    level: [u8; 5],
    victim: [u8; 5],
    scanned: [u8; 5],
}

impl State for FilterLock {
    fn steps(&self, step: &mut impl FnMut(&dyn Fn(&mut Self))) {
        for p in 0..5 {
            let (level, other) = (usize::from(self.level[p]), usize::from(self.scanned[p]));
            let is_clear =
                other == p || self.level[other] < self.level[p] || self.victim[level] != p as u8;
            match self.phase[p] {
                0 => step(&|state| (state.level[p], state.phase[p]) = (1, 1)),
                1 => step(&|state| (state.victim[level], state.phase[p]) = (p as u8, 2)),
                2 if !is_clear => {}
                2 if other < 4 => step(&|state| state.scanned[p] += 1),
                2 if level == 4 => step(&|state| (state.scanned[p], state.phase[p]) = (0, 3)),
                2 => step(&|state| {
                    (state.scanned[p], state.level[p], state.phase[p]) = (0, level as u8 + 1, 1)
                }),
                _ => step(&|state| (state.level[p], state.phase[p]) = (0, 0)),
            }
        }
    }

    fn is_sound(&self) -> bool {
        self.phase.iter().filter(|&&phase| phase == 3).count() <= 1
    }
}

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
struct Link {
    items: [u8; 5],
    count: u8,
}

impl Link {
    fn push(&mut self, item: u8) {
        self.items[usize::from(self.count)] = item;
        self.count += 1;
    }

    fn pop(&mut self) -> u8 {
        self.items.rotate_left(1);
        self.count -= 1;
        std::mem::take(&mut self.items[4])
    }
}

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct SlidingWindow {
    /// Twice a packet's number, plus one if it is urgent.
    packets: Link,
    acks: Link,
    oldest: u8,
    next: u8,
    expected: u8,
}

impl State for SlidingWindow {
    fn steps(&self, step: &mut impl FnMut(&dyn Fn(&mut Self))) {
        for urgent in
            (0..2).filter(|_| self.packets.count < 5 && (self.next + 5 - self.oldest) % 5 < 3)
        {
            step(&|state| {
                state.packets.push(2 * state.next + urgent);
                state.next = (state.next + 1) % 5;
            });
        }
        if self.next != self.oldest {
            step(&|state| state.next = state.oldest);
        }
        if self.packets.count > 0 {
            step(&|state| _ = state.packets.pop());
        }
        if self.packets.count > 0 && self.acks.count < 5 {
            step(&|state| {
                state.expected =
                    (state.expected + u8::from(state.packets.pop() / 2 == state.expected)) % 5;
                state.acks.push(state.expected);
            });
        }
        if self.acks.count > 0 {
            step(&|state| _ = state.acks.pop());
            step(&|state| state.oldest = state.acks.pop());
        }
    }
}

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct LockingStore {
    values: [u8; 5],
    owners: [u8; 5],
    dirty: [bool; 5],
}

impl State for LockingStore {
    fn steps(&self, step: &mut impl FnMut(&dyn Fn(&mut Self))) {
        for key in 0..5 {
            if self.owners[key] == 0 {
                (1..=3).for_each(|client| step(&|state| state.owners[key] = client));
            } else if self.dirty[key] {
                step(&|state| state.dirty[key] = false);
            } else {
                (1..=2).for_each(|value| {
                    step(&|state| (state.values[key], state.dirty[key]) = (value, true))
                });
                step(&|state| state.owners[key] = 0);
            }
        }
    }
}

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct Scheduler {
    phase: [u8; 9],
    urgent: [bool; 9],
}

impl State for Scheduler {
    fn steps(&self, step: &mut impl FnMut(&dyn Fn(&mut Self))) {
        if let Some(job) = self.phase.iter().position(|&phase| phase == 0) {
            for urgent in [false, true] {
                step(&|state| (state.phase[job], state.urgent[job]) = (1, urgent));
            }
        }
        for job in 0..9 {
            match self.phase[job] {
                1 => step(&|state| state.phase[job] = 2),
                2 => step(&|state| (state.phase[job], state.urgent[job]) = (0, false)),
                _ => {}
            }
        }
    }
}

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct Warehouse {
    stock: [u8; 6],
    phase: u8,
}

impl State for Warehouse {
    fn steps(&self, step: &mut impl FnMut(&dyn Fn(&mut Self))) {
        for (bin, stock) in self.stock.into_iter().enumerate() {
            let next = (bin + 1) % 6;
            for count in (1..=2).filter(|count| self.phase == 0 && stock + count <= 8) {
                step(&|state| (state.stock[bin], state.phase) = (stock + count, 1));
            }
            if matches!(self.phase, 1 | 2) && stock > 0 && self.stock[next] < 8 {
                step(&|state| {
                    (state.stock[bin], state.stock[next], state.phase) =
                        (stock - 1, state.stock[next] + 1, state.phase + 1)
                });
            }
            if self.phase > 0 && stock > 0 {
                step(&|state| (state.stock[bin], state.phase) = (stock - 1, 0));
            }
        }
    }
}
