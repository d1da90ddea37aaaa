//! The exact method, each move and the search, against a plain listing of all partitions.

use std::collections::HashMap;

use ndarray::Array2;
use rand::RngExt;
use statrs::function::gamma::ln_gamma;

use super::baps::{Baps, Categories};
use super::cluster_move::Cluster;
use super::detection::decisive_excess;
use super::distances::Distances;
use super::drift::Drift;
use super::drift_mixture::{Hierarchy, drift_mixture};
use super::labels::{count_groups, members_of};
use super::mixture::Mixture;
use super::moves::{Place, Reach, Swap, Walker};
use super::posterior::{LIKELIEST, ln_sum_exp};
use super::search::{Effort, search};
use super::state::State;
use super::target::{Evidence, Target};
use super::*;
use crate::Monitor;
use crate::counts::AlleleCounts;
use crate::kernels::matrix::Cholesky;
use crate::kernels::stream;

const PRIORS: [PartitionPrior; 4] = [
    PartitionPrior::Flat,
    PartitionPrior::UniformGroups,
    PartitionPrior::Ewens,
    PartitionPrior::Decreasing,
];

/// Counts below `most`, with some loci untyped in some populations.
fn random_samples(populations: usize, alleles: &[usize], most: u32, seed: u64) -> SampledCounts {
    let mut rng = stream(seed, &[]);
    let mut copies = Array2::from_shape_simple_fn((alleles.iter().sum(), populations), || {
        rng.random_range(0..most)
    });
    copies.slice_mut(ndarray::s![..alleles[0], seed as usize % populations]).fill(0);
    SampledCounts::new(AlleleCounts::new(copies, alleles).unwrap(), Design::default()).unwrap()
}

fn all_loci(samples: &SampledCounts) -> Vec<usize> {
    (0..samples.counts.loci()).collect()
}

fn baps(samples: &SampledCounts, prior: PartitionPrior) -> Mixture<Baps> {
    let categories = Categories::Alleles { prior: None };
    let evidence = Baps::new(samples, &all_loci(samples), categories, &Monitor::default());
    Mixture::of(vec![Target::new(evidence.unwrap(), prior.tabulate(samples.populations()))])
}

fn distances(samples: &SampledCounts) -> Distances {
    let monitor = Monitor::default();
    Distances::new(samples, &all_loci(samples), &monitor, &monitor).unwrap()
}

fn all_partitions(populations: usize) -> Vec<Labels> {
    let grow = |labels: Labels| {
        (0..=count_groups(&labels) as u16).map(move |group| [&labels[..], &[group]].concat())
    };
    (0..populations).fold(vec![vec![]], |all, _| all.into_iter().flat_map(grow).collect())
}

/// Equation A1 of the paper.
fn published_weight(samples: &SampledCounts, members: &[usize]) -> f64 {
    let of_locus = |locus| {
        let counts = samples.counts.locus(locus).select(ndarray::Axis(1), members).mapv(f64::from);
        let prior = 1.0 / counts.nrows() as f64;
        let alleles =
            counts.rows().into_iter().map(|row| ln_gamma(prior + row.sum()) - ln_gamma(prior));
        alleles.sum::<f64>() - ln_gamma(1.0 + counts.sum())
    };
    all_loci(samples).into_iter().map(of_locus).sum()
}

/// Every partition, with a prior that is normalised by summing.
fn listing(
    populations: usize,
    prior: PartitionPrior,
    weight: impl Fn(&[usize]) -> f64,
) -> Vec<Partition> {
    let all = all_partitions(populations);
    let mut with_count = vec![0.0_f64; populations + 1];
    all.iter().for_each(|labels| with_count[count_groups(labels)] += 1.0);
    let ewens = |size: usize| (populations as f64).log2().ln() + ln_gamma(size as f64);
    let shares = |labels: &Labels| {
        members_of(labels).iter().map(|group| ln_gamma(group.len() as f64 + 3.0)).sum::<f64>()
    };
    let mut shares_with_count = vec![0.0_f64; populations + 1];
    all.iter().for_each(|labels| shares_with_count[count_groups(labels)] += shares(labels).exp());
    let ln_prior = |labels: &Labels| match prior {
        PartitionPrior::Flat => 0.0,
        PartitionPrior::UniformGroups => -with_count[count_groups(labels)].ln(),
        PartitionPrior::Ewens => members_of(labels).iter().map(|group| ewens(group.len())).sum(),
        PartitionPrior::Decreasing => {
            let groups = count_groups(labels);
            shares(labels) - shares_with_count[groups].ln() - 2.0 * (groups.max(8) as f64).ln()
        }
    };
    let total = ln_sum_exp(all.iter().map(ln_prior));
    let weigh = |labels: &Labels| {
        let evidence: f64 = members_of(labels).iter().map(|group| weight(group)).sum();
        Partition { labels: labels.clone(), log_weight: ln_prior(labels) - total + evidence }
    };
    all.iter().map(weigh).collect()
}

fn ln_total(listed: &[Partition]) -> f64 {
    ln_sum_exp(listed.iter().map(|partition| partition.log_weight))
}

/// Pearson's test of independent draws, at about five standard deviations.
fn assert_draws_follow(listed: &[Partition], draws: impl Iterator<Item = Labels>) {
    let mut seen = HashMap::new();
    draws.for_each(|labels| *seen.entry(labels).or_insert(0.0) += 1.0);
    let (draws, total) = (seen.values().sum::<f64>(), ln_total(listed));
    let (mut statistic, mut cells, mut rare) = (0.0, 1.0, (0.0, 1e-9));
    for partition in listed {
        let expected = draws * (partition.log_weight - total).exp();
        let observed: f64 = seen.get(&partition.labels).copied().unwrap_or(0.0);
        if expected < 10.0 {
            rare = (rare.0 + observed, rare.1 + expected);
        } else {
            statistic += (observed - expected).powi(2) / expected;
            cells += 1.0;
        }
    }
    statistic += (rare.0 - rare.1).powi(2) / (rare.1 + 1.0);
    assert!(
        statistic < cells + 5.0 * f64::sqrt(2.0 * cells) + 10.0,
        "{statistic} on {cells} cells"
    );
}

fn assert_exact_equals<E: Evidence>(mixture: &Mixture<E>, mut listed: Vec<Partition>) {
    let monitor = Monitor::default();
    let found = mixture.exact_posterior(4000, 1, &monitor).unwrap().0;
    let total = ln_total(&listed);
    let close =
        |one: f64, other: f64| (one - other).abs() < 1e-9 + 2e-12 * one.abs() + 1e-14 * total.abs();
    assert!(close(found.log_marginal.unwrap(), total));
    let chance = |holds: &dyn Fn(&Labels) -> bool| {
        let kept = listed.iter().filter(|partition| holds(&partition.labels));
        kept.map(|partition| (partition.log_weight - total).exp()).sum::<f64>()
    };
    for ((one, other), &together) in found.coassignment.indexed_iter() {
        assert!(close(together, chance(&|labels| labels[one] == labels[other])));
    }
    for (fewer, &probability) in found.group_counts.iter().enumerate() {
        assert!(close(probability, chance(&|labels| count_groups(labels) == fewer + 1)));
    }
    assert_draws_follow(&listed, found.draws.into_iter().map(|draw| draw.labels));

    listed.sort_by(|one, other| other.log_weight.total_cmp(&one.log_weight));
    assert_eq!(found.likeliest.len(), listed.len().min(LIKELIEST));
    for (found, listed) in found.likeliest.iter().zip(&listed) {
        assert!(close(found.log_weight, listed.log_weight));
        assert!(close(mixture.partition(found.labels.clone()).log_weight, listed.log_weight));
    }
    let searched = search(mixture, Effort::QUICK, 1, &monitor).unwrap().best;
    assert!(close(searched.log_weight, listed[0].log_weight));
}

#[test]
fn the_exact_method_and_the_search_equal_the_listing() {
    for seed in 0..42 {
        let (populations, prior) = (2 + seed as usize % 7, PRIORS[seed as usize % 4]);
        // The largest counts are beyond the tables of log-gammas.
        let most = [3, 8, 30, 300, 1_000_000][seed as usize % 5];
        let samples = random_samples(populations, &[3, 2, 1, 5], most, seed);
        let listed = listing(populations, prior, |group| published_weight(&samples, group));
        assert_exact_equals(&baps(&samples, prior), listed);
    }
}

#[test]
fn the_exact_mixture_and_the_search_equal_the_listing() {
    for seed in 0..28 {
        let (populations, most) = (2 + seed as usize % 6, [3, 5, 8, 30, 1000][seed as usize % 5]);
        let distances = distances(&random_samples(populations, &[3, 2, 1, 5], most, seed));
        let mixture =
            drift_mixture(distances, PRIORS[seed as usize % 4], &Monitor::default()).unwrap();
        let weigh = |labels: Labels| {
            let under = |target: &Target<Drift>| {
                let groups = State::new(target, &labels).groups;
                target.prior.by_count[groups.len()]
                    + groups.iter().map(|group| group.log_weight).sum::<f64>()
            };
            Partition { log_weight: ln_sum_exp(mixture.targets.iter().map(under)), labels }
        };
        assert_exact_equals(&mixture, all_partitions(populations).into_iter().map(weigh).collect());
    }
}

/// With equal samples, the model says that a group's mean has the variance θ over its size.
#[test]
fn the_drift_likelihood_is_the_normal_density_of_the_contrasts() {
    let (populations, dimensions, variance) = (5, 400, 0.05_f64);
    let rng = &mut stream(1, &[]);
    let points = Array2::from_shape_simple_fn((populations, dimensions), || {
        rng.sample::<f64, _>(rand_distr::StandardNormal) * (1.1 * variance).sqrt()
    });
    let squared = Array2::from_shape_fn((populations, populations), |(one, other)| {
        (&points.row(one) - &points.row(other)).pow2().mean().unwrap()
    });
    let distances = Distances {
        squared,
        variances: vec![variance; populations],
        dimensions: dimensions as f64,
        typed: vec![1.0; populations],
        unshared: None,
    };
    let mixture =
        Mixture::of(Hierarchy::new(distances, &[0; 5], PartitionPrior::Flat).targets(&[0; 5], 0.0));
    let ln_density = |labels: &[u16], theta: f64| {
        let groups = members_of(labels);
        let of = |one: usize, other: usize| {
            let drift = theta / groups[usize::from(labels[one])].len() as f64;
            f64::from(labels[one] == labels[other]) * drift + f64::from(one == other) * variance
        };
        let covariance = Array2::from_shape_fn((4, 4), |(one, other)| {
            of(one, other) - of(one, 4) - of(4, other) + of(4, 4)
        });
        let factor = Cholesky::new(covariance.view()).unwrap();
        let contrasts = &points.slice(ndarray::s![..4, ..]) - &points.row(4);
        let squares = contrasts.columns().into_iter().map(|own| factor.whiten(own).pow2().sum());
        -(squares.sum::<f64>() + dimensions as f64 * factor.log_determinant()) / 2.0
    };
    // The last target has the decisive drift. The prior cancels among partitions with one count.
    let theta = decisive_excess(dimensions as f64) * variance;
    let mut gaps = HashMap::new();
    for labels in all_partitions(populations) {
        let ln_prior = if count_groups(&labels) > 1 { (1.0 - 2_f64.powf(-1.5)).ln() } else { 0.0 };
        let gap =
            mixture.log_weights(&labels).last().unwrap() - ln_density(&labels, theta) - ln_prior;
        let first = *gaps.entry(count_groups(&labels)).or_insert(gap);
        assert!((gap - first).abs() < 1e-8 && (gap - gaps[&1]).abs() < 0.5, "{labels:?}");
    }
}

#[test]
fn the_prior_sums_to_one_over_clusters_and_groups_and_keeps_the_numbers_of_groups() {
    for prior in PRIORS {
        // Samples this noisy leave the likelihood at 1.
        let distances = Distances {
            squared: (1.0 - Array2::<f64>::eye(5)) * 2e12,
            variances: vec![1e12; 5],
            dimensions: 1.0,
            typed: vec![1.0; 5],
            unshared: None,
        };
        let (model, mut by_count) = (Hierarchy::new(distances, &[0; 5], prior), [0.0; 6]);
        for clusters in all_partitions(5) {
            let mixture = Mixture::of(model.targets(&clusters, 0.0));
            let within =
                |group: &Vec<usize>| group.iter().all(|&one| clusters[one] == clusters[group[0]]);
            for labels in
                all_partitions(5).into_iter().filter(|own| members_of(own).iter().all(within))
            {
                let groups = count_groups(&labels);
                by_count[groups] += mixture.partition(labels).log_weight.exp();
            }
        }
        for listed in listing(5, prior, |_| 0.0) {
            by_count[count_groups(&listed.labels)] -= listed.log_weight.exp();
        }
        assert!(by_count.iter().all(|gap| gap.abs() < 1e-9), "{prior:?} {by_count:?}");
    }
}

/// Six populations in two sets of three that differ by `excess`, each with a sample that is `faint`
/// from the other two.
fn two_sets(excess: f64, faint: f64) -> Distances {
    let squared = Array2::from_shape_fn((6, 6), |(one, other)| {
        let apart = f64::from(one % 3 == 0) + f64::from(other % 3 == 0);
        0.01 * f64::from(one != other)
            * (2.0 + faint * apart + excess * f64::from(one / 3 != other / 3))
    });
    Distances {
        squared,
        variances: vec![0.01; 6],
        dimensions: 100.0,
        typed: vec![1.0; 6],
        unshared: None,
    }
}

#[test]
fn no_probability_jumps_as_a_difference_grows_into_one_between_clusters() {
    let monitor = &Monitor::default();
    // Either difference grows, beside several sizes of the other.
    let paths = [0.0, 0.3, 0.6, 1.2].map(|other| [[1.0, 0.0, 0.0, other], [0.0, 1.0, other, 0.0]]);
    for [of_sets, of_samples, excess, faint] in paths.into_iter().flatten() {
        let at = |step: i32| {
            let grown = 0.004 * f64::from(step);
            let distances = two_sets(excess + of_sets * grown, faint + of_samples * grown);
            let mixture = drift_mixture(distances, PartitionPrior::Decreasing, monitor);
            mixture.unwrap().exact_coassignment(monitor).unwrap()
        };
        let path: Vec<_> = (0..600).map(at).collect();
        let steps = path.windows(2).flat_map(|pair| (&pair[1] - &pair[0]).abs());
        let (largest, pair) = (steps.fold(0.0, f64::max), (1, 4 * of_sets as usize));
        assert!(largest < 0.03 && path[599][pair] < 1e-3, "{largest} {excess} {faint}");
    }
}

#[test]
fn remembered_weights_equal_the_formula() {
    let samples = random_samples(5, &[2; 100], 6, 1);
    let listed = listing(5, PartitionPrior::Flat, |group| published_weight(&samples, group));
    assert_exact_equals(&baps(&samples, PartitionPrior::Flat), listed);
}

/// Exact draws stay draws from the posterior after a few steps, and many of them move.
fn assert_invariant(step: impl Fn(&mut Walker<Baps>)) {
    let (samples, monitor) = (random_samples(5, &[3, 2], 5, 7), Monitor::default());
    for prior in PRIORS {
        let mixture = baps(&samples, prior);
        let target = mixture.first();
        let starts = mixture.exact_posterior(20_000, 2, &monitor).unwrap().0.draws;
        let (rng, mut moved) = (&mut stream(3, &[]), 0);
        let walk = |start: &Partition| {
            let state = &mut State::new(target, &start.labels);
            let mut walker = Walker { target, state, rng, monitor: &monitor, temperature: 1.0 };
            (0..5).for_each(|_| step(&mut walker));
            moved += usize::from(walker.state.labels() != start.labels);
            walker.state.labels()
        };
        let listed = listing(5, prior, |group| published_weight(&samples, group));
        assert_draws_follow(&listed, starts.iter().map(walk));
        assert!(moved > 500, "{moved}");
    }
}

#[test]
fn the_gibbs_move_leaves_the_posterior_invariant() {
    assert_invariant(|walker| drop(walker.gibbs_sweep(Reach::All)));
}

#[test]
fn the_published_move_leaves_the_posterior_invariant() {
    assert_invariant(|walker| walker.published_move());
}

#[test]
fn allocated_splits_and_merges_leave_the_posterior_invariant() {
    for scans in 0..2 {
        assert_invariant(|walker| walker.split_or_merge(scans, Reach::All).unwrap());
    }
}

#[test]
fn swaps_leave_the_posterior_invariant() {
    let all = all_partitions(5);
    let swaps: Vec<_> = all.windows(2).flat_map(|pair| Swap::between(&pair[0], &pair[1])).collect();
    assert_invariant(|walker| swaps.iter().step_by(3).for_each(|swap| walker.swap(swap)));
}

/// Six populations in two clusters, with a small sample that lies between them.
fn straddled_mixture() -> Mixture<Drift> {
    let places = [0.0, 0.03, 0.06, 0.3, 0.55, 0.6_f64];
    let variances = vec![0.02, 0.02, 0.02, 0.1, 0.02, 0.02];
    let squared = Array2::from_shape_fn((6, 6), |(one, other)| {
        let noise = f64::from(one != other) * (variances[one] + variances[other]);
        (places[one] - places[other]).powi(2) / 3.0 + noise
    });
    let distances =
        Distances { squared, variances, dimensions: 20.0, typed: vec![1.0; 6], unshared: None };
    let clusterings = vec![vec![0, 0, 0, 0, 1, 1], vec![0; 6]];
    let model = Hierarchy::new(distances, &clusterings[0], PartitionPrior::Decreasing);
    let targets = [model.targets(&clusterings[0], 0.0), model.targets(&clusterings[1], -8.0)];
    let neighbours =
        [&[1, 2, 3][..], &[0, 2], &[0, 1], &[0, 4], &[3, 5], &[4]].map(Vec::from).into();
    Mixture { targets: targets.into_iter().flatten().collect(), clusterings, neighbours }
}

#[test]
fn cluster_moves_and_moves_among_neighbours_leave_the_mixture_invariant() {
    let (mixture, monitor) = (&straddled_mixture(), &Monitor::default());
    let listed: Vec<_> = all_partitions(6).into_iter().map(|own| mixture.partition(own)).collect();
    let starts = mixture.exact_posterior(20_000, 2, monitor).unwrap().0.draws;
    let (clusters, rng) = (Cluster::all(mixture), &mut stream(3, &[]));
    let near = Reach::Near(&mixture.neighbours);
    for by_cluster in [true, false] {
        let mut moved = 0;
        let walk = |start: &Partition| {
            let (target, place) = (mixture.first(), &mut Place::default());
            let state = &mut State::new(target, &start.labels);
            let mut walker = Walker { target, state, rng, monitor, temperature: 1.0 };
            for _ in 0..3 {
                walker.draw_target(mixture, place);
                if by_cluster {
                    clusters.iter().for_each(|cluster| walker.divide_or_unite(cluster).unwrap());
                } else {
                    walker.gibbs_sweep(near).unwrap();
                    walker.split_or_merge(0, near).unwrap();
                }
            }
            moved += usize::from(walker.state.labels() != start.labels);
            walker.state.labels()
        };
        assert_draws_follow(&listed, starts.iter().map(walk));
        assert!(moved > 2000, "{moved}");
    }
}

/// The unweighted distance of two samples of these diploids at one locus, given their genotypes.
fn distance_of(individuals: &[[usize; 2]], in_second: u32) -> f64 {
    let [mut copies, mut homozygotes] = [(); 2].map(|()| Array2::zeros((5, 2)));
    for (number, &[first, second]) in individuals.iter().enumerate() {
        let population = (in_second >> number & 1) as usize;
        copies[(first, population)] += 1;
        copies[(second, population)] += 1;
        homozygotes[(first, population)] += u32::from(first == second);
    }
    let mut counts = AlleleCounts::new(copies, &[5]).unwrap();
    counts.genotypes = Some(crate::counts::Genotypes {
        homozygotes: homozygotes.into(),
        unpaired: None,
        heterozygotes: Vec::new(),
    });
    let mut estimates = super::estimates::LocusEstimates::default();
    estimates.fill(&SampledCounts::new(counts, Design::default()).unwrap(), 0);
    let alleles = estimates.frequencies.chunks(2).zip(estimates.squares.chunks(2));
    alleles.map(|(p, squares)| squares[0] + squares[1] - 2.0 * p[0] * p[1]).sum()
}

#[test]
fn the_distance_has_mean_zero_over_all_deals_of_inbred_individuals() {
    let individuals = [[0, 0], [0, 1], [1, 1], [1, 3], [2, 2], [0, 0], [0, 0], [1, 1], [3, 4]];
    for in_second in [2, 3, 4] {
        let deals = (0..1_u32 << 9).filter(|deal| deal.count_ones() == in_second);
        let distances =
            ndarray::Array1::from_iter(deals.map(|deal| distance_of(&individuals, deal)));
        assert!(distances.mean().unwrap().abs() < 1e-12 * distances.std(0.0));
    }
}

#[test]
fn distances_among_samples_of_one_population_have_their_stated_variance() {
    // Allele k is drawn with a chance that falls as the power `fall` of k.
    for (sizes, fall, missing) in [([40, 40], 1.0, 0.0), ([10, 10], 2.5, 0.0), ([8, 100], 1.0, 0.3)]
    {
        let rng = &mut stream(2, &[]);
        let odds = (1..=8).map(|allele| f64::from(allele).powf(-fall));
        let alleles = rand::distr::weighted::WeightedIndex::new(odds).unwrap();
        let standardised = ndarray::Array1::from_shape_simple_fn(1500, || {
            let mut copies = Array2::zeros((8 * 30, 4));
            for (locus, population) in ndarray::indices((30, 4)) {
                let size = if rng.random_bool(missing) { 0 } else { sizes[population % 2] };
                (0..size).for_each(|_| copies[(8 * locus + rng.sample(&alleles), population)] += 1);
            }
            let counts = AlleleCounts::new(copies, &[8; 30]).unwrap();
            let found = distances(&SampledCounts::new(counts, Design::default()).unwrap());
            let ratio = found.squared[(0, 1)] / (found.variances[0] + found.variances[1]);
            (ratio - 1.0) * (found.dimensions / 2.0).sqrt()
        });
        let (mean, sd) = (standardised.mean().unwrap(), standardised.std(1.0));
        // The variance errs on the safe side for small samples and missing loci.
        assert!(mean.abs() < 0.1 && (0.8..1.06).contains(&sd), "{sizes:?} {mean} {sd}");
    }
}
