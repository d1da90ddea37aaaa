//! Which loci and alleles of a data set are kept, and in what order.

use super::memory::reserve_mapped;

/// Alleles are numbered through all the loci, in their old order.
#[derive(Debug, Default)]
pub struct Selection {
    pub loci: Vec<usize>,
    /// How many alleles each kept locus keeps.
    pub sizes: Vec<usize>,
    pub alleles: Vec<usize>,
    /// The first allele of each old locus.
    pub(super) starts: Vec<usize>,
    /// The loci without data.
    pub empty: Vec<usize>,
    /// The alleles without copies at the kept loci, as locus and allele.
    pub unseen: Vec<(usize, usize)>,
}

impl Selection {
    /// Takes the loci in `order`, each with its alleles as `sort` orders them, and leaves out what
    /// is not `wanted`. A dominant locus keeps both its phenotypes or neither.
    pub fn new(
        mut order: Vec<usize>,
        alleles_per_locus: &[usize],
        wanted: &[bool],
        is_dominant: impl Fn(usize) -> bool,
        mut sort: impl FnMut(&mut [usize]),
    ) -> Self {
        let starts = starts_of(alleles_per_locus);
        let mut selection = Self::default();
        reserve_mapped(&mut selection.alleles, wanted.len());
        reserve_mapped(&mut selection.sizes, order.len());
        order.retain(|&locus| {
            let (range, before) = (starts[locus]..starts[locus + 1], selection.alleles.len());
            let seen = wanted[range.clone()].iter().filter(|&&is_wanted| is_wanted).count();
            if seen == 0 {
                selection.empty.push(locus);
                return false;
            }
            selection.alleles.extend(range.clone());
            sort(&mut selection.alleles[before..]);
            if seen < range.len() && !is_dominant(locus) {
                for allele in selection.alleles.split_off(before) {
                    if wanted[allele] {
                        selection.alleles.push(allele);
                    } else {
                        selection.unseen.push((locus, allele));
                    }
                }
            }
            selection.sizes.push(selection.alleles.len() - before);
            true
        });
        Self { loci: order, starts, ..selection }
    }
}

/// The first allele of each locus, then the number of alleles.
pub(super) fn starts_of(alleles_per_locus: &[usize]) -> Vec<usize> {
    let mut starts = Vec::new();
    reserve_mapped(&mut starts, alleles_per_locus.len() + 1);
    starts.push(0);
    alleles_per_locus.iter().for_each(|size| starts.push(starts[starts.len() - 1] + size));
    starts
}
