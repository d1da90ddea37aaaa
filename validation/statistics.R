# The tests' rates of rejection under the null, and the coverage of the intervals, for
# test_differentiation(), pairwise_fst() and population_diversity().

library(fstbayes)
source("bench/tools.R")
source("tests/testthat/helper-draws.R")
source("tests/testthat/helper-differentiation.R")
source("tests/testthat/helper-studies.R")
options(fstbayes.threads = 1)
runs <- replicates_asked(1000)
set.seed(1)

selfing <- 8 / 9 # which makes f 0.8
markers <- list(
  "10 microsatellites" = list(loci = 10, alleles = 8, root_weight = 0.6),
  "200 SNPs" = list(loci = 200, alleles = 2, root_weight = 0.4)
)
study_of <- function(marker, ...) do.call(simulate_study, c(markers[[marker]], list(...)))
rate_verdict <- function(what, p_values) {
  verdict(paste("rejected at 5%,", what), mean(p_values <= 0.05), 0.03, 0.07)
}

# One data set holds many runs: each is a region of two populations that are really one.
null_rates <- function(what, make, permuted = FALSE, together = 25) {
  first <- seq(1, 2 * together, 2)
  p_values <- replicate(ceiling(runs / together), {
    counts <- make(populations = 2 * together, regions = together, theta = 0, theta_region = 0.1)
    test <- function(one) test_differentiation(counts[one + 0:1, ], permutations = 199)$p_value
    cbind(as.matrix(pairwise_fst(counts), "p_value")[cbind(first, first + 1)],
          if (permuted) vapply(first, test, 0))
  })
  rate_verdict(paste("pairs,", what), p_values[, 1, ])
  verdict(paste("rejected at 1%, pairs,", what), mean(p_values[, 1, ] <= 0.01))
  if (permuted) {
    rate_verdict(paste("populations,", what), p_values[, 2, ])
  }
}

designs <- list(
  "random mating" = list(),
  "f = 0.8" = list(selfing = selfing),
  "gaps in the smaller sample" = list(sizes = c(8, 30), missing = c(0.4, 0.02)),
  "gaps in the larger sample" = list(sizes = c(8, 30), missing = c(0.02, 0.4))
)
for (marker in names(markers)) {
  for (design in names(designs)) {
    what <- paste0(marker, ", ", design)
    make <- function(...) study_counts(do.call(study_of, c(marker, list(...), designs[[design]])))
    null_rates(what, make, permuted = TRUE)
  }
  null_rates(paste0(marker, ", five individuals"), function(...) {
    study_counts(study_of(marker, ..., sizes = 5))
  })
  regional <- replicate(runs, {
    shape <- markers[[marker]]
    counts <- simulate_units(shape$loci, shape$alleles, c(0, 0), stats::runif(12, 0.02, 0.2),
                             sample(c(10, 20, 60), 12, TRUE), root_weight = shape$root_weight)
    c(test_differentiation(counts, permutations = 199)$p_value[1],
      pairwise_fst(counts, level = "region")$p_value)
  })
  rate_verdict(paste("regions, only populations differ,", marker), regional[1, ])
  rate_verdict(paste("pairs of regions, only populations differ,", marker), regional[2, ])
}
null_rates("40 contigs of 5 identical SNPs", function(...) {
  study <- simulate_study(40, 2, ...)
  study$copies <- study$copies[, rep(1:40, each = 5), ]
  study_counts(study, loci = paste0("contig", rep(1:40, each = 5), ":", 1:5))
})

# The genome-wide values are those of 200,000 loci from the same model.
set.seed(1)
for (marker in names(markers)) {
  shape <- markers[[marker]]
  genome <- unit_frequencies(2e5, shape$alleles, 0, rep(0.1, 4), root_weight = shape$root_weight)
  within <- 1 - mean(rowSums(genome[[1]]^2))
  between <- 1 - mean(rowSums(genome[[1]] * genome[[2]]))
  for (rate in c(0, selfing)) {
    f <- rate / (2 - rate)
    missed <- lapply(genome, function(frequency) (1 - frequency)^10)
    truth <- c(
      hudson = 0.1, weir_cockerham = 0.1, jost_d = (between - within) / (1 - within),
      gst_hedrick = 0.1 / (1 - within), ho = within * (1 - f), he = within, fis = f,
      if (!rate) {
        c(allelic_richness = mean(rowSums(1 - missed[[1]])),
          private_richness = mean(rowSums((1 - missed[[1]]) * Reduce(`*`, missed[-1]))))
      }
    )
    covered <- replicate(ceiling(runs / 5), {
      counts <- study_counts(study_of(marker, theta = 0.1, populations = 4, selfing = rate))
      diversity <- population_diversity(counts, rarefy = 10)
      vapply(names(truth), function(measure) {
        limits <- if (measure %in% names(diversity)) {
          as.data.frame(diversity)[paste0(measure, c("_lower", "_upper"))]
        } else {
          pairwise_fst(counts, statistic = measure)[c("lower", "upper")]
        }
        mean(limits[[1]] <= truth[[measure]] & truth[[measure]] <= limits[[2]])
      }, 0)
    })
    for (measure in names(truth)) {
      verdict(sprintf("coverage of %s, %s, f = %.1f", measure, marker, f),
              mean(covered[measure, ]), at_least = 0.9)
    }
  }
}
