//! Which populations exchange genes, and how rates and sizes depend on the parameters.
//!
//! Time is in units of n generations, where a population of relative size 1 has n gene copies. A
//! rate is therefore n m, which is 2Nm for diploids. Every rate and size is log-linear in the
//! parameters.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use crate::{Error, Result};

const MOST_PARAMETERS: usize = 1500;

#[derive(Clone, Debug)]
pub enum Layout {
    /// Each population's unit at each level, outermost first, the last being its own.
    Islands(Vec<Vec<usize>>),
    /// One rate for all links, and equal sizes.
    SteppingStone(Vec<[usize; 2]>),
    /// A rate for each link, the same both ways, and a size for each population.
    Links(Vec<[usize; 2]>),
    /// The same, with a rate for each direction.
    Directional(Vec<[usize; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The log of the rate that links share, or of the total rate at one level of islands.
    Common,
    /// A link's departure from it.
    Link,
    /// The log ratio of a link's two rates.
    Direction,
    Size,
    Mutation,
}

/// A constant plus a weighted sum of parameters.
#[derive(Clone, Debug, Default)]
pub struct Form {
    pub constant: f64,
    pub terms: Vec<(usize, f64)>,
}

impl Form {
    pub fn of(terms: impl IntoIterator<Item = (usize, f64)>) -> Self {
        Self { constant: 0.0, terms: terms.into_iter().collect() }
    }

    #[must_use]
    pub fn plus(mut self, weight: f64, other: &Self) -> Self {
        self.constant += weight * other.constant;
        self.terms.extend(other.terms.iter().map(|&(at, factor)| (at, weight * factor)));
        self
    }

    pub fn at(&self, parameters: ArrayView1<f64>) -> f64 {
        self.constant + self.terms.iter().map(|&(at, factor)| factor * parameters[at]).sum::<f64>()
    }

    pub fn covariance(&self, other: &Self, covariance: ArrayView2<f64>) -> f64 {
        let row =
            |&(at, factor): &(usize, f64)| factor * (other.at(covariance.row(at)) - other.constant);
        self.terms.iter().map(row).sum()
    }

    pub fn variance(&self, covariance: ArrayView2<f64>) -> f64 {
        self.covariance(self, covariance).max(0.0)
    }
}

/// Genes that `to` receives from `from`.
#[derive(Clone, Debug)]
pub struct Flow {
    pub from: usize,
    pub to: usize,
    pub log_rate: Form,
    /// The common rate in it. Those are the first parameters.
    pub common: usize,
}

#[derive(Clone, Debug)]
pub struct Network {
    pub populations: usize,
    pub roles: Vec<Role>,
    /// Of links, the two directions of each in turn.
    pub flows: Vec<Flow>,
    /// Of islands, the level that each common rate belongs to.
    pub levels: Vec<usize>,
}

impl Network {
    /// `mutates` adds the mutation rate as the last parameter.
    pub fn new(layout: &Layout, populations: usize, mutates: bool) -> Result<Self> {
        let mut network = Self { populations, roles: vec![], flows: vec![], levels: vec![] };
        match layout {
            Layout::Islands(units) => network.add_islands(units),
            Layout::SteppingStone(links) => network.add_links(links, &[]),
            Layout::Links(links) => network.add_links(links, &[Role::Link]),
            Layout::Directional(links) => network.add_links(links, &[Role::Link, Role::Direction]),
        }
        network.check_count()?;
        network.roles.extend(mutates.then_some(Role::Mutation));
        Ok(network)
    }

    fn add_parameter(&mut self, role: Role) -> usize {
        self.roles.push(role);
        self.roles.len() - 1
    }

    /// A level's rate is shared equally among the populations that first differ at that level.
    fn add_islands(&mut self, units: &[Vec<usize>]) {
        for level in 0..units.len() {
            let (before, parameter) = (self.flows.len(), self.roles.len());
            for to in 0..self.populations {
                let parts_here = |&from: &usize| {
                    units.iter().position(|unit| unit[from] != unit[to]) == Some(level)
                };
                let sources: Vec<_> = (0..self.populations).filter(parts_here).collect();
                let constant = -(sources.len() as f64).ln();
                let log_rate = Form { constant, terms: vec![(parameter, 1.0)] };
                let flow = |from| Flow { from, to, log_rate: log_rate.clone(), common: parameter };
                self.flows.extend(sources.into_iter().map(flow));
            }
            if self.flows.len() > before {
                self.add_parameter(Role::Common);
                self.levels.push(level);
            }
        }
    }

    fn add_links(&mut self, links: &[[usize; 2]], own: &[Role]) {
        let common = self.add_parameter(Role::Common);
        for &[first, second] in links {
            let own: Vec<_> = own.iter().map(|&role| self.add_parameter(role)).collect();
            for (from, to, direction) in [(first, second, 0.5), (second, first, -0.5)] {
                let terms = own.iter().copied().zip([1.0, direction]).chain([(common, 1.0)]);
                self.flows.push(Flow { from, to, log_rate: Form::of(terms), common });
            }
        }
        if !own.is_empty() {
            self.roles.extend(vec![Role::Size; self.populations]);
        }
    }

    /// Only ratios of the moments count. The common rate and the mean size add nothing to the
    /// links' own rates.
    fn check_count(&self) -> Result<()> {
        let free = self.roles.len() - 2 * usize::from(self.roles.contains(&Role::Size));
        let moments = self.populations * (self.populations + 1) / 2 - 1;
        let hint = "Use fewer links, or a simpler model.";
        if free > moments {
            return Err(Error::input("The model has more parameters than the data can determine.")
                .at(format!(
                    "It has {free}, and {} populations give {moments} independent moments.",
                    self.populations
                ))
                .hint(hint));
        }
        if free > MOST_PARAMETERS {
            return Err(Error::limit("A model of migration may have at most 1,500 parameters.")
                .at(format!("This one has {free}."))
                .hint(hint));
        }
        Ok(())
    }

    pub fn with_role(&self, role: Role) -> Vec<usize> {
        (0..self.roles.len()).filter(|&at| self.roles[at] == role).collect()
    }

    /// The mean of the parameters that have a role, or 0 without any.
    pub fn mean_of(&self, role: Role) -> Form {
        let members = self.with_role(role);
        Form::of(members.iter().map(|&at| (at, 1.0 / members.len() as f64)))
    }

    pub fn log_sizes(&self) -> Vec<Form> {
        let sizes = self.with_role(Role::Size);
        (0..self.populations).map(|at| Form::of(sizes.get(at).map(|&size| (size, 1.0)))).collect()
    }

    pub fn demography(&self, parameters: ArrayView1<f64>) -> Demography {
        let mut rates = Array2::zeros((self.populations, self.populations));
        for flow in &self.flows {
            rates[[flow.to, flow.from]] = flow.log_rate.at(parameters).exp();
        }
        let sizes = self.log_sizes().iter().map(|size| size.at(parameters).exp()).collect();
        let mutation = self.with_role(Role::Mutation).first().map(|&at| parameters[at].exp());
        Demography { rates, sizes, mutation: mutation.unwrap_or(0.0) }
    }
}

#[derive(Clone, Debug)]
pub struct Demography {
    /// Entry (i, j) is the rate at which a lineage in i moves to j, backward in time.
    pub rates: Array2<f64>,
    pub sizes: Array1<f64>,
    pub mutation: f64,
}
