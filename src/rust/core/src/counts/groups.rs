//! Individuals' populations, as bit masks for counting two-bit genotypes.

use crate::{Error, Result};

/// The low bit of every two-bit code in a word.
const LOW: u64 = 0x5555_5555_5555_5555;

/// The individuals whose codes fill two words, and whose low or high bits fill one.
const WORD: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Groups {
    membership: Vec<usize>,
    /// For each population, the runs of [`WORD`] individuals that it is in, and its members' bits.
    masks: Vec<Vec<(usize, u64)>>,
}

impl Groups {
    /// `membership` is each individual's population, from 0.
    pub fn new(membership: Vec<usize>, populations: usize) -> Result<Self> {
        if membership.iter().any(|&population| population >= populations) {
            return Err(Error::input("The individuals do not match the populations."));
        }
        let mut masks: Vec<Vec<(usize, u64)>> = vec![Vec::new(); populations];
        for (individual, &population) in membership.iter().enumerate() {
            let (run, place) = (individual / WORD, individual % WORD);
            let bit = 1 << (2 * (place % 32) + place / 32);
            match masks[population].last_mut() {
                Some((last, mask)) if *last == run => *mask |= bit,
                _ => masks[population].push((run, bit)),
            }
        }
        Ok(Self { membership, masks })
    }

    pub fn membership(&self) -> &[usize] {
        &self.membership
    }

    pub fn populations(&self) -> usize {
        self.masks.len()
    }
}

/// Counts the genotypes of one two-bit row after another.
pub struct TwoBitCounter<'a> {
    groups: &'a Groups,
    /// For each run of individuals, the bits of each homozygote and of the heterozygotes.
    runs: Vec<[u64; 3]>,
    counts: [Vec<u32>; 3],
}

impl<'a> TwoBitCounter<'a> {
    pub fn new(groups: &'a Groups) -> Self {
        let runs = vec![[0; 3]; groups.membership.len().div_ceil(WORD)];
        Self { groups, runs, counts: [(); 3].map(|()| vec![0; groups.populations()]) }
    }

    /// The homozygotes of each allele, and the heterozygotes, by population. It is quick inside
    /// [`crate::kernels::vectorised`].
    #[inline(always)]
    pub fn count(&mut self, row: &[u8]) -> ([&[u32]; 2], &[u32]) {
        for (bytes, run) in row.chunks(WORD / 4).zip(&mut self.runs) {
            let codes = match bytes.try_into() {
                Ok(whole) => u128::from_le_bytes(whole),
                Err(_) => bytes.iter().rev().fold(0, |codes, &byte| codes << 8 | u128::from(byte)),
            };
            let (first, second) = (codes as u64, (codes >> 64) as u64);
            let low = first & LOW | (second & LOW) << 1;
            let high = (first >> 1) & LOW | second & !LOW;
            *run = [!high & !low, high & low, high & !low];
        }
        let (runs, [firsts, seconds, mixed]) = (&self.runs[..], &mut self.counts);
        let cells = firsts.iter_mut().zip(seconds.iter_mut()).zip(mixed.iter_mut());
        for (masks, ((first, second), mixed)) in self.groups.masks.iter().zip(cells) {
            let mut sums = [0; 3];
            for &(run, mask) in masks {
                let bits = &runs[run];
                (0..3).for_each(|kind| sums[kind] += (bits[kind] & mask).count_ones());
            }
            [*first, *second, *mixed] = sums;
        }
        ([firsts, seconds], mixed)
    }
}
