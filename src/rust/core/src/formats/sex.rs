//! Sexes, and the chromosomes of which some or all individuals have one copy.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sex {
    #[default]
    Unknown,
    Male,
    Female,
}

impl Sex {
    /// From a word, its initial, or PLINK's 1 and 2.
    pub fn of(label: &str) -> Self {
        match &label.to_ascii_lowercase()[..] {
            "1" | "m" | "male" => Self::Male,
            "2" | "f" | "female" => Self::Female,
            _ => Self::Unknown,
        }
    }
}

/// Who has one copy of a chromosome. Files write such a call as a homozygote.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Haploid {
    Males,
    Females,
    Everybody,
}

impl Haploid {
    /// From the usual name of a sex chromosome or an organelle.
    pub fn of(name: &str) -> Option<Self> {
        match &without_chr(name).to_ascii_uppercase()[..] {
            "X" => Some(Self::Males),
            "Z" => Some(Self::Females),
            "Y" | "W" | "M" | "MT" => Some(Self::Everybody),
            _ => None,
        }
    }

    pub fn includes(self, sex: Sex) -> bool {
        matches!(
            (self, sex),
            (Self::Everybody, _) | (Self::Males, Sex::Male) | (Self::Females, Sex::Female)
        )
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Males => "haploid in males",
            Self::Females => "haploid in females",
            Self::Everybody => "haploid",
        }
    }
}

pub fn without_chr(name: &str) -> &str {
    name.get(..3).filter(|start| start.eq_ignore_ascii_case("chr")).map_or(name, |_| &name[3..])
}
