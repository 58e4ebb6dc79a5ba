//! Seeded test data.

/// A SplitMix64 generator. A seed names the same case on every machine and with every version of every dependency.
#[derive(Clone, Debug)]
pub struct Random(pub u64);

impl Random {
    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// A number in `0..limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    /// One of `choices`.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// `count` words.
    pub fn words(&mut self, count: usize) -> Vec<u32> {
        (0..count).map(|_| self.bits() as u32).collect()
    }

    /// `count` numbers spread evenly over `range`.
    pub fn floats(&mut self, count: usize, range: std::ops::Range<f32>) -> Vec<f32> {
        let mut unit = || (self.bits() >> 40) as f32 / (1 << 24) as f32;
        (0..count).map(|_| range.start + unit() * (range.end - range.start)).collect()
    }
}
