//! What the usual headings of a table stand for.

use super::texts::is_digits;

/// What a column of labels holds, by its heading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Heading {
    Population,
    /// A level above the populations.
    Level,
    Individual,
    /// A fact of a sample that is no stratum.
    Note,
    /// A number of gene copies, reads or individuals.
    Size,
    Other,
}

const WORDS: [(Heading, &str); 5] = [
    (
        Heading::Population,
        "pop pops population populations subpop subpops subpopulation subpopulations spop sspop \
         deme colony patch plot stand pool pond lake river creek stream station breed herd \
         flock provenance strata stratum",
    ),
    (
        Heading::Level,
        "region group continent country species subspecies lineage basin island locality location \
         site area superpop superpopulation",
    ),
    (
        Heading::Individual,
        "id iid ind inds indiv individual individuals sample samples specimen name animal plant subject",
    ),
    (
        Heading::Note,
        "sex gender age year date lat latitude lon long longitude altitude elevation easting \
         northing note notes remark remarks comment comments ploidy fid pat mat phenotype dummyloc \
         freq frequency",
    ),
    (Heading::Size, "n total size samplesize depth coverage dp an nchrobs genecopies nind"),
];

/// The usual headings of a table with a column of loci. Within a role the likeliest comes first.
pub const ROLES: [(&str, &str); 9] = [
    (
        "locus",
        "locus loci marker snp locusid locusname markername snpid snpname markerid markers rsid",
    ),
    ("allele", "allele alleles allelename"),
    ("count", "count counts allelecount copies reads freq frequency n"),
    ("total", "total"),
    ("chromosome", "chromosome chrom chr"),
    ("position", "position pos bp"),
    ("tag", "tag"),
    ("dominant", "dominant"),
    ("pool_size", "poolsize"),
];

/// A heading in lower case, without anything but its letters and digits.
pub fn key_of(heading: &str) -> String {
    heading.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Which of the [`ROLES`] a heading is usual for.
pub fn role_of(heading: &str) -> Option<&'static str> {
    let key = key_of(heading);
    ROLES.iter().find(|(_, words)| words.split(' ').any(|word| word == key)).map(|pair| pair.0)
}

impl Heading {
    pub fn of(heading: &str) -> Self {
        let key = key_of(heading);
        if key.ends_with(|letter: char| letter.is_ascii_digit()) {
            let is_level = matches!(&key[..key.len() - 1], "lev" | "level");
            return if is_level { Self::Level } else { Self::Other };
        }
        let key = ["sampling", "collection"]
            .iter()
            .find_map(|start| key.strip_prefix(start))
            .unwrap_or(&key);
        let stems =
            ["", "id", "name", "code", "no", "number", "s"].map(|end| key.strip_suffix(end));
        let kind_of =
            |stem: &str| WORDS.iter().find(|(_, words)| words.split(' ').any(|word| word == stem));
        // Only a level's plural is sure to be no locus's name.
        let plural = stems[6].and_then(kind_of).filter(|kind| kind.0 == Self::Level);
        stems[..6]
            .iter()
            .flatten()
            .find_map(|stem| kind_of(stem))
            .or(plural)
            .map_or(Self::Other, |kind| kind.0)
    }

    pub fn is_level(self) -> bool {
        matches!(self, Self::Population | Self::Level)
    }

    pub fn is_fact(self) -> bool {
        matches!(self, Self::Note | Self::Size)
    }
}

/// Whether a heading is empty, or is what `read.csv()`, readxl or `fread()` put in place of that.
pub fn is_unnamed(heading: &str) -> bool {
    matches!(heading, "" | "NA" | "X")
        || ["X.", "V", "..."].iter().any(|start| heading.strip_prefix(start).is_some_and(is_digits))
}

/// Headings such as "fca8.135" as their locus and allele.
pub fn split_headings<'a>(
    headings: impl Iterator<Item = &'a str>,
) -> Vec<Option<(&'a str, &'a str)>> {
    let split = |heading: &'a str| {
        // The allele may itself be a dash, or a negative code.
        let at = heading.strip_suffix('-').unwrap_or(heading).rfind(['.', '_', ':', ' ', '-'])?;
        Some((&heading[..at], &heading[at + 1..]))
            .filter(|(locus, allele)| !locus.is_empty() && !allele.is_empty())
    };
    let plain: Vec<_> = headings.map(|heading| (heading, split(heading))).collect();
    let loci: rustc_hash::FxHashSet<_> = plain.iter().filter_map(|pair| Some(pair.1?.0)).collect();
    // An incomplete repeat, as in "TH01.9.3" beside "TH01.9".
    let decimal = |heading: &'a str| {
        let (start, tenth) = heading.rsplit_once('.')?;
        let (locus, repeats) = split(start)?;
        let fits =
            tenth.len() == 1 && is_digits(tenth) && is_digits(repeats) && loci.contains(locus);
        fits.then(|| (locus, &heading[locus.len() + 1..]))
    };
    plain.iter().map(|&(heading, parts)| decimal(heading).or(parts)).collect()
}

/// A heading without the suffix that tells one gene copy from another: `a`, `_2` or `_allele1`.
fn stem_of(heading: &str) -> &str {
    const MARKS: [char; 4] = ['.', '_', ' ', '-'];
    let stem = if let Some(rest) =
        heading.strip_suffix(|last: char| matches!(last, 'a'..='h' | 'A'..='H'))
    {
        Some(rest.strip_suffix(MARKS).unwrap_or(rest))
    } else {
        heading.strip_suffix(|last: char| last.is_ascii_digit()).and_then(|rest| {
            let bare = rest.strip_suffix(['.', '_', ' ']).unwrap_or(rest);
            let worded = ["allele", "Allele", "a", "A"]
                .iter()
                .find_map(|word| bare.strip_suffix(word)?.strip_suffix(MARKS));
            worded.or_else(|| rest.strip_suffix(MARKS))
        })
    };
    stem.filter(|stem| !stem.is_empty()).unwrap_or(heading)
}

/// Headings that come in groups, with a column for each gene copy.
pub struct AlleleGroups<'a> {
    pub size: usize,
    pub loci: Vec<&'a str>,
    /// The columns that a group has too many, or that make too small a group.
    pub misfits: Vec<usize>,
}

/// A group goes on under the same heading, a blank one, or another suffix.
pub fn allele_groups<'a>(
    headings: impl Iterator<Item = &'a str>,
    ploidy: Option<usize>,
) -> Option<AlleleGroups<'a>> {
    // readxl marks a repeated heading with its column's number.
    let unmarked = |heading: &'a str| match heading.rsplit_once("...") {
        Some((start, number)) if !start.is_empty() && is_digits(number) => start,
        _ => heading,
    };
    let names: Vec<_> = headings.map(unmarked).collect();
    let stems: Vec<_> = names.iter().map(|name| stem_of(name)).collect();
    let is_blank = |at: usize| is_unnamed(names[at]) && !is_unnamed(names[0]);
    let repeats = |at: usize| {
        at > 0 && (is_blank(at) || names[at] == names[at - 1] || stems[at] == names[at - 1])
    };
    let mut seen = rustc_hash::FxHashSet::default();
    let are_distinct = (0..names.len()).all(|at| is_blank(at) || seen.insert(names[at]));
    let columns: Vec<_> = (0..names.len()).collect();
    let groups: Vec<_> = columns
        .chunk_by(|&before, &at| repeats(at) || (are_distinct && stems[at] == stems[before]))
        .collect();
    let mut columns_by_size = std::collections::BTreeMap::<usize, usize>::new();
    groups.iter().for_each(|group| *columns_by_size.entry(group.len()).or_default() += group.len());
    let (&size, &fitting) = columns_by_size.iter().rev().max_by_key(|pair| pair.1)?;
    let suffix = |at: usize| if repeats(at) { "" } else { &names[at][stems[at].len()..] };
    let mut suffixes =
        groups.iter().filter(|group| group.len() == size).map(|group| suffix(group[size - 1]));
    let first = suffixes.next();
    let is_plausible = size == 2 || Some(size) == ploidy || (size <= 8 && fitting > size);
    if size == 1 || !is_plausible || suffixes.any(|suffix| Some(suffix) != first) {
        return None;
    }
    let name = |group: &&[usize]| {
        if group.get(1).is_some_and(|&next| repeats(next)) {
            names[group[0]]
        } else {
            stems[group[0]]
        }
    };
    let spare = |group: &&[usize]| group[if group.len() < size { 0 } else { size }..].to_vec();
    let misfits = groups.iter().flat_map(spare).collect();
    Some(AlleleGroups { size, loci: groups.iter().map(name).collect(), misfits })
}

/// Whether labels name the diploid genotypes of a locus, as "AA", "Aa" and "aa" do, or "n_het".
pub fn are_genotypes(labels: &[&str]) -> bool {
    let pair = |label: &&'_ str| match *label.replace(['/', '|'], "").as_bytes() {
        [ref start @ .., one, other] if !start.last().is_some_and(u8::is_ascii_digit) => {
            Some((start.to_vec(), one, other))
        }
        _ => None,
    };
    let pairs: Vec<_> = labels.iter().take(20).filter_map(pair).collect();
    let has_homozygotes = |(start, one, other): &(Vec<u8>, u8, u8)| {
        one != other && [*one, *other].iter().all(|&own| pairs.contains(&(start.clone(), own, own)))
    };
    let has = |word| labels.iter().take(20).any(|label| key_of(label).contains(word));
    pairs.iter().any(has_homozygotes) || (labels.len() <= 4 && has("het") && has("hom"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_incomplete_repeat_stays_one_allele() {
        let parts = split_headings(["TH01.9", "TH01.9.3", "snp_1.2", "indel.-", "x"].into_iter());
        let expected = [("TH01", "9"), ("TH01", "9.3"), ("snp_1", "2"), ("indel", "-")].map(Some);
        assert_eq!(parts, [&expected[..], &[None]].concat());
    }
}
