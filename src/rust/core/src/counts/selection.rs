//! Which loci and alleles of a data set are kept, and in what order.

use super::memory::reserve_mapped;
use super::table::starts_of;
use super::tally::Allele;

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
        // The alleles are sorted in the loci's old order, in which their labels lie together. Each
        // is then a place within its locus, with the kept ones first.
        let (mut places, mut kept) =
            (Vec::with_capacity(wanted.len()), Vec::with_capacity(order.len()));
        let mut alleles = Vec::new();
        for (locus, ends) in starts.windows(2).enumerate() {
            alleles.clear();
            alleles.extend(ends[0]..ends[1]);
            sort(&mut alleles);
            let mut seen = wanted[ends[0]..ends[1]].iter().filter(|&&is_wanted| is_wanted).count();
            if seen > 0 && is_dominant(locus) {
                seen = alleles.len();
            } else if seen < alleles.len() {
                alleles.sort_by_key(|&allele| !wanted[allele]);
            }
            places.extend(alleles.iter().map(|allele| (allele - ends[0]) as Allele));
            kept.push(seen as Allele);
        }
        let mut selection = Self::default();
        reserve_mapped(&mut selection.alleles, wanted.len());
        reserve_mapped(&mut selection.sizes, order.len());
        order.retain(|&locus| {
            let (start, size) = (starts[locus], usize::from(kept[locus]));
            let (seen, unseen) = places[start..starts[locus + 1]].split_at(size);
            if size == 0 {
                selection.empty.push(locus);
                return false;
            }
            selection.alleles.extend(seen.iter().map(|&place| start + usize::from(place)));
            selection
                .unseen
                .extend(unseen.iter().map(|&place| (locus, start + usize::from(place))));
            selection.sizes.push(size);
            true
        });
        Self { loci: order, starts, ..selection }
    }
}
