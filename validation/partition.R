# The partition posterior against references and simulated truth. About half a CPU hour.
# Name sections to run only those: Rscript validation/partition.R inbreeding linkage

library(fstbayes)
source("bench/tools.R")
source("tests/testthat/helper-draws.R")
source("tests/testthat/helper-partition.R")

share_of <- function(runs, holds) mean(vapply(seq_len(runs), function(run) holds(), NA))
together <- function(fit) coassignment(fit)[lower.tri(coassignment(fit))]
best_weight <- function(fit) top_partitions(fit, 1)$log_weight
# One round of the chains finds the best partition, and a probability to within about 0.03.
brief_fit <- function(counts) {
  suppressWarnings(fit_partition(counts, max_draws = 1),
                   classes = c("fstbayes_warning_convergence", "fstbayes_warning_unshared"))
}
spectra <- c(flat = 1, "U-shaped" = 0.2)
sections <- list()

sections$reference <- function() {
  cats <- read.csv(shared_file("data", "nancycats.csv"))
  cats <- cats[cats$colony <= "P12" & cats$locus %in% c("fca23", "fca37", "fca43"), ]
  reference <- split(read.csv(shared_file("reference", "nancycats_partition.csv")), ~ quantity)
  for (method in c("exact", "mcmc")) {
    fit <- fit_partition(cats, ~ colony, model = "baps", method = method)
    pairs <- reference$coassignment
    errors <- c(
      coassignment(fit)[cbind(pairs$first, pairs$second)] - pairs$value,
      group_counts(fit)$probability[as.integer(reference$groups$first)] - reference$groups$value
    )
    verdict(paste("nancycats, largest error of a probability,", method), max(abs(errors)),
            at_most = c(exact = 1e-8, mcmc = 0.02)[[method]])
    gst <- summary(fit)[2, ]
    # Both means have Monte Carlo error, and the reference is rounded to four decimals.
    error <- sqrt(gst$sd^2 * (1 / gst$ess_bulk + 1 / 20000) + 1e-8 / 12)
    verdict(paste("nancycats, mean gst from the reference in standard errors,", method),
            abs(gst$mean - reference$gst$value[1]) / error, at_most = 3)
  }
}

sections$snps <- function() {
  flat <- function(membership, fst) {
    list(membership = membership, groups = function(root) drifted_frequencies(root, fst, 6))
  }
  nested <- function(membership, clades) {
    list(membership = membership, groups = function(root) {
      ancestors <- drifted_frequencies(root, 0.15, clades)
      unlist(lapply(ancestors, drifted_frequencies, 0.01, 6 / clades), recursive = FALSE)
    })
  }
  cases <- list(
    "one group" = flat(rep(1, 6), 0.05),
    "3 groups at 0.01" = flat(rep(1:3, 2), 0.01), "3 groups at 0.05" = flat(rep(1:3, 2), 0.05),
    "6 groups at 0.01" = flat(1:6, 0.01), "6 groups at 0.05" = flat(1:6, 0.05),
    "0.01 nested in 0.15, 6 groups" = nested(1:6, 2),
    "0.01 nested in 0.15, 4 groups" = nested(c(1, 1, 2, 4, 4, 5), 2)
  )
  for (spectrum in names(spectra)) for (name in names(cases)) {
    case <- cases[[name]]
    found <- share_of(40, function() {
      groups <- case$groups(ancestral_frequencies(2000, 2, spectra[[spectrum]]))
      is_partition(fit_partition(sample_counts(groups[case$membership])), case$membership)
    })
    verdict(sprintf("2,000 SNPs, %s, %s: true partition in 40 runs", spectrum, name), 40 * found,
            at_least = 36)
  }
}

sections$gst <- function() {
  panels <- list(
    "2,000 flat SNPs, 10 diploids" = list(loci = 2000, shape = 1, individuals = 10),
    "2,000 U-shaped SNPs, 10 diploids" = list(loci = 2000, shape = 0.2, individuals = 10),
    "12 microsatellites, 30 diploids" = list(loci = 12, alleles = 10, individuals = 30)
  )
  for (name in names(panels)) for (fst in c(0, 0.002, 0.02, 0.2, 0.5)) {
    runs <- vapply(rep(c(3, 6), 50), function(groups) {
      membership <- if (fst > 0) rep_len(seq_len(groups), 6) else rep(1, 6)
      counts <- do.call(simulate_groups, c(list(membership, max(fst, 1e-6)), panels[[name]]))
      truth <- if (fst > 0) nei_gst(attr(counts, "frequencies")) else 0
      gst <- summary(fit_partition(counts))[2, ]
      c(error = gst$mean / truth - 1, covered = gst$lower <= truth && truth <= gst$upper)
    }, numeric(2))
    what <- sprintf("gst, %s, F_ST %g, 100 runs:", name, fst)
    verdict(paste(what, "share covered by the interval"), mean(runs["covered", ]), at_least = 0.9)
    if (fst >= 0.02) verdict(paste(what, "mean relative error"), mean(runs["error", ]), -0.05, 0.05)
  }
}

# The interval is at its weakest where the data just fail to show the difference, since the
# probability of one group then draws its upper end down.
sections$faint <- function() {
  for (fst in c(0.002, 0.003)) {
    covered <- vapply(rep(c(3, 6), 200), function(groups) {
      counts <- simulate_groups(rep_len(seq_len(groups), 6), fst, 2000, 2, 0.2, individuals = 10)
      truth <- nei_gst(attr(counts, "frequencies"))
      gst <- summary(fit_partition(counts))[2, ]
      gst$lower <= truth && truth <= gst$upper
    }, NA)
    verdict(sprintf("gst, 2,000 U-shaped SNPs, 10 diploids, F_ST %g, 400 runs: share covered", fst),
            mean(covered), at_least = 0.9)
  }
}

sections$identical <- function() {
  panels <- list("12 microsatellites" = list(loci = 12, alleles = 10),
                 "rare alleles, 30% missing" = list(12, 25, 0.1, missing = 0.3),
                 "2,000 SNPs" = list(loci = 2000, shape = 0.2))
  for (name in names(panels)) for (populations in c(5, 20, 100)) {
    one <- rep(1, populations)
    runs <- c("5" = 200, "20" = 30, "100" = 10)[[as.character(populations)]]
    whole <- share_of(runs, function() {
      counts <- do.call(simulate_groups, c(list(one, 0.05), panels[[name]]))
      is_partition(brief_fit(counts), one)
    })
    verdict(sprintf("%d identical populations, %s, %d runs: one group", populations, name, runs),
            whole, at_least = 0.9)
  }
}

# Each F_ST puts Pearson's test near p = 1e-8, where the verdict is hardest to meet.
sections$homogeneity <- function() {
  cases <- list(
    "2 populations, 12 microsatellites" = list(1:2, 0.01, 12, 10, individuals = 50),
    "8 populations, 12 microsatellites" = list(1:8, 0.003, 12, 10, individuals = 50),
    "8 populations, rare alleles" = list(1:8, 0.007, 12, 25, 0.1),
    "one of 8 apart, 12 microsatellites" = list(c(2, rep(1, 7)), 0.012, 12, 10, individuals = 50),
    "4 samples of 2,000, 500 SNPs" = list(1:4, 5e-5, 500, individuals = 2000),
    "30 populations, 2,000 SNPs" = list(1:30, 0.0009, 2000)
  )
  for (name in names(cases)) {
    one <- replicate(if (length(cases[[name]][[1]]) > 8) 10 else 100, {
      counts <- do.call(simulate_groups, cases[[name]])
      if (homogeneity_p(counts) < 1e-8) group_counts(brief_fit(counts))$probability[1] else NA
    })
    verdict(sprintf("%s, %d runs with p < 1e-8: largest probability of one group", name,
                    sum(!is.na(one))), max(one, na.rm = TRUE), at_most = 0.05)
  }
}

sections$coast <- function() {
  panels <- list("12 microsatellites" = c(12, 10), "2,000 SNPs" = c(2000, 2))
  for (name in names(panels)) for (sites in c(10, 30)) {
    steps <- rep(c(0.0001, 0.0003, 0.001, 0.003), if (sites == 10) 10 else 2)
    least <- vapply(steps, function(step) {
      root <- do.call(ancestral_frequencies, as.list(panels[[name]]))
      counts <- sample_counts(coast_frequencies(root, sites, step), 30)
      fit <- brief_fit(counts)
      groups <- subset(group_probability(fit), probability > 0.5 & size > 1)$group
      groups <- lapply(strsplit(groups, ", "), match, fit$populations)
      likely <- which(coassignment(fit) > 0.5 & upper.tri(diag(sites)), arr.ind = TRUE)
      min(1, vapply(c(groups, asplit(likely, 1)), homogeneity_p, 0, counts = counts))
    }, 0)
    verdict(sprintf("coast of %d sites, %s, %d runs: least p of a group or pair given over 0.5",
                    sites, name, length(least)), min(least), at_least = 1e-8)
  }
}

# A row for each pair of each run: its probability, and whether it is together.
simulate_pairs <- function(runs, design, condition, generator) {
  as.data.frame(do.call(rbind, lapply(seq_len(runs), function(run) {
    truth <- random_groups(design$range, condition$root(design), design$nested,
                           random_memberships[[generator]]())
    same <- outer(truth$membership, truth$membership, `==`)
    counts <- condition$sample(truth$frequencies, design$individuals)
    fit <- suppressWarnings(fit_partition(counts), classes = "fstbayes_warning_unshared")
    cbind(run, given = together(fit), true = same[lower.tri(same)])
  })))
}

# Runs with one group give 28 pairs that err together, so a bin's error is taken over runs.
judge_pairs <- function(what, pairs, brier = Inf) {
  ends <- c(0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)
  bins <- split(pairs, cut(pairs$given, ends, include.lowest = TRUE))
  table <- t(vapply(bins, function(bin) {
    gap <- bin$true - bin$given
    c(pairs = nrow(bin), given = mean(bin$given), together = mean(bin$true),
      error = sqrt(sum((tapply(gap - mean(gap), bin$run, sum))^2)) / nrow(bin))
  }, numeric(4)))
  cat("\nCo-assignment:", what, "\n")
  print(round(table, 3))
  # A bin that holds no pair has no verdict.
  held <- table[, "pairs"] > 0
  if (held[1]) verdict(paste0(what, ": together under 0.05"), table[1, "together"], at_most = 0.05)
  if (held[6]) verdict(paste0(what, ": together over 0.95"), table[6, "together"], at_least = 0.93)
  verdict(paste0(what, ": largest gap of a bin between"),
          max(abs(table[2:5, "together"] - table[2:5, "given"]), na.rm = TRUE), at_most = 0.15)
  verdict(paste0(what, ": Brier score", if (brier == Inf) " (a plain figure)"),
          mean((pairs$given - pairs$true)^2), at_most = brier)
}

designs <- list(
  weak = list(range = c(0.001, 0.01), nested = FALSE, individuals = 50, snps = FALSE),
  wide = list(range = c(0.001, 0.3), nested = FALSE, individuals = 30, snps = FALSE),
  nested = list(range = c(0.001, 0.05), nested = TRUE, individuals = 30, snps = FALSE),
  "nested SNPs" = list(range = c(0.001, 0.02), nested = TRUE, individuals = 15, snps = TRUE)
)

condition <- function(sample = sample_counts, snps = list(2000), others = list(12, 10)) {
  root <- function(design) do.call(ancestral_frequencies, if (design$snps) snps else others)
  list(root = root, sample = sample)
}

conditions <- list(
  "unequal, 30% missing" = condition(function(own, individuals) {
    sample_counts(own, c(3, 5, 8, 10, 20, 30, 50, 100), missing = 0.3)
  }),
  "rare alleles" = condition(snps = list(2000, 2, 0.2), others = list(12, 25, 0.1)),
  "five individuals" = condition(function(own, individuals) sample_counts(own, 5)),
  "f = 0.8" = condition(function(own, individuals) sample_genotypes(own, individuals, 0.8)),
  "linked SNPs" = condition(function(own, individuals) sample_linked(own, individuals, 10),
                            list(2000, 2, 3), list(500, 2, 3))
)

# Each design, and then all four together, as for a user who does not know which is theirs.
calibrate <- function(what, runs, condition, weak_brier = Inf) {
  for (generator in names(random_memberships)) {
    pairs <- lapply(designs, simulate_pairs, runs = runs, condition, generator)
    pairs[["all four"]] <- do.call(rbind, pairs)
    for (name in names(pairs)) {
      judge_pairs(sprintf("%s, %s, %s, %d runs a design", name, what, generator, runs),
                  pairs[[name]], if (name == "weak") weak_brier else Inf)
    }
  }
}

sections$calibration <- function() calibrate("plain", 2000, condition(), 0.09)

sections$harder <- function() {
  for (harder in names(conditions)) calibrate(harder, 400, conditions[[harder]])
}

sections$seeds <- function() {
  world <- allele_counts(hgdp, ~ population)
  data <- list("52 HGDP populations" = world,
               "200 simulated populations" = simulate_groups(rep(1:10, 20), 0.02, 10, 10))
  east_asia <- allele_counts(hgdp[hgdp$region == "East Asia", ], ~ population)
  stopifnot(nrow(east_asia$strata) == 18)
  for (model in c("baps", "drift")) {
    for (name in names(data)) {
      fits <- lapply(1:5, function(seed) fit_partition(data[[name]], model = model, seed = seed))
      spread <- apply(sapply(fits, together), 1, function(pair) diff(range(pair)))
      verdict(sprintf("%s, %s: range of a co-assignment over five seeds", name, model), max(spread),
              at_most = 0.05)
      verdict(sprintf("%s, %s: seeds that converged", name, model),
              sum(vapply(fits, `[[`, NA, "converged")), at_least = 5)
      annealed <- vapply(11:13, function(seed) {
        best_weight(fit_partition(data[[name]], model = model, method = "anneal", seed = seed))
      }, 0)
      verdict(sprintf("%s, %s: log weight by which annealing beats the worst seed", name, model),
              max(annealed) - min(vapply(fits, best_weight, 0)), at_most = 1e-6)
    }
    both <- lapply(c("exact", "mcmc"), function(method) {
      together(fit_partition(east_asia, model = model, method = method))
    })
    verdict(sprintf("18 East Asian populations, %s: sampler from exact", model),
            max(abs(both[[1]] - both[[2]])), at_most = 0.02)
  }
}

# Six samples of one population, and then of three at F_ST 0.05, under the default model.
null_and_power <- function(what, root, sample_from, runs, ..., power = TRUE) {
  found <- function(membership, runs) {
    share_of(runs, function() {
      frequencies <- drifted_frequencies(root(), 0.05, 3)[membership]
      is_partition(fit_partition(sample_from(frequencies), ...), membership)
    })
  }
  verdict(paste0(what, ": one population is not split"), found(rep(1, 6), runs), at_least = 0.95)
  if (power) verdict(paste0(what, ": three are found"), found(rep(1:3, 2), 20), at_least = 0.9)
}

sections$inbreeding <- function() {
  panels <- list(
    "10 SNPs" = c(10, 2, 1), "50 SNPs" = c(50, 2, 1), "6 microsatellites" = c(6, 5, 1),
    "20 microsatellites" = c(20, 10, 0.5), "2,000 U-shaped SNPs" = c(2000, 2, 0.2)
  )
  genotypes <- function(frequencies) sample_genotypes(frequencies, 10, 0.8)
  bare <- function(frequencies) replace(genotypes(frequencies), "genotypes", list(NULL))
  for (name in names(panels)) {
    root <- function() do.call(ancestral_frequencies, as.list(panels[[name]]))
    many <- panels[[name]][1] > 100
    runs <- if (many) 100 else 400
    null_and_power(paste("f = 0.8, genotypes,", name), root, genotypes, runs, power = many)
    null_and_power(paste("f = 0.8, stated,", name), root, bare, runs, inbreeding = 0.8,
                   power = many)
  }
}

sections$pools <- function() {
  for (depth in c(20, 500)) {
    null_and_power(sprintf("pools of 40 copies at depth %d, 5,000 SNPs", depth),
                   function() ancestral_frequencies(5000, 2, 0.2),
                   function(frequencies) sample_pools(frequencies, 40, depth), 60)
  }
}

sections$linkage <- function() {
  root <- function() ancestral_frequencies(5000, 2, 3)
  null_and_power("5,000 SNPs in runs of 30", root, function(own) sample_linked(own, 20, 30), 100)
  whole <- share_of(40, function() {
    is_partition(fit_partition(sample_linked(rep(list(root()), 6), 20, 30, FALSE)), rep(1, 6))
  })
  verdict("the same without positions: one population is not split (a plain figure)", whole)
}

wanted <- commandArgs(trailingOnly = TRUE)
for (name in if (length(wanted)) wanted else names(sections)) {
  set.seed(20031)
  sections[[name]]()
}
