//! The hierarchical island model and its closed forms (Song, Dey and Holsinger 2006).

use ndarray::{Array2, array};

/// Covariances summed over alleles, as shares of Σ u(1 − u): `common` + `deviation`.
pub struct Identity {
    /// The mean over all pairs of populations.
    pub common: f64,
    /// 1 − `common`, to full relative accuracy.
    pub diversity: f64,
    /// P × P, or the three rows of [`Islands::identity`].
    pub deviation: Array2<f64>,
}

/// `regions` regions of `populations` populations each, numbered region by region.
#[derive(Clone, Copy, Debug)]
pub struct Islands {
    pub regions: usize,
    pub populations: usize,
    /// The chance that a gene comes from another population of its region.
    pub m_within: f64,
    /// The chance that a gene comes from another region.
    pub m_among: f64,
}

/// 1 − (1 − `loss`)², without cancellation.
fn pair_loss(loss: f64) -> f64 {
    loss * (2.0 - loss)
}

impl Islands {
    /// The chance of coming from one given population of the same region, and of another region.
    pub(super) fn pair_rates(&self) -> (f64, f64) {
        let neighbours = (self.populations - 1).max(1);
        let strangers = (self.regions - 1).max(1) as f64 * self.populations as f64;
        (self.m_within / neighbours as f64, self.m_among / strangers)
    }

    /// The covariances where mutation removes a share `decay` of any departure from the mean in
    /// each generation (v₁₂ + v₂₁ for two alleles). The column of deviations is for a population
    /// with itself, with another of its region, and with one of another region.
    pub fn identity(&self, copies: f64, decay: f64) -> Identity {
        let per_region = self.populations as f64;
        let total = self.regions as f64 * per_region;
        let (neighbour, stranger) = self.pair_rates();
        // g(λ) = 1 / (1 − δ²λ²), from 1 − λ.
        let mutated = pair_loss(decay);
        let memory = |loss: f64| 1.0 / (mutated + (1.0 - mutated) * pair_loss(loss));
        let whole = memory(0.0) / total;
        let regional = memory(stranger * total) / total;
        let local = memory(self.m_within + self.m_among + neighbour) / per_region;

        let shared = regional * (self.regions - 1) as f64;
        let own = shared + local * (per_region - 1.0);
        let drift = 1.0 / (copies - 1.0 + own + whole);
        Identity {
            common: whole * drift,
            diversity: (copies - 1.0 + own) * drift,
            deviation: array![[own], [shared - local], [-regional]] * drift,
        }
    }
}
