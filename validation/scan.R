# Error rates, power and coverage of locus_fst() and locus_association().
#
# Rscript validation/scan.R [runs = 30] [parts] [genealogies = 1500]
#
# `parts` is some of the names in `all_parts`, joined by commas. The part "pcadapt" needs that
# package (see bench/pcadapt.R), and "linked" and "coalescent" a Python with msprime, which
# FSTBAYES_PYTHON may name. FSTBAYES_CACHE may name a folder that keeps the slower simulations.

library(fstbayes)
source("bench/tools.R")
source("bench/pcadapt.R")
source("tests/testthat/helper-draws.R")
source("tests/testthat/helper-differentiation.R")
source("tests/testthat/helper-landscapes.R")
options(fstbayes.threads = 1)

arguments <- commandArgs(trailingOnly = TRUE)
argument <- function(place, usual) if (length(arguments) < place) usual else arguments[place]
runs <- as.integer(argument(1, 30))
fewer_runs <- ceiling(runs / 3)
all_parts <- "landscapes,pcadapt,sizes,neutral,linked,jumps,coalescent,microsatellites,coverage,odd"
parts <- argument(2, all_parts)
genealogies <- as.integer(argument(3, 1500))
cache <- Sys.getenv("FSTBAYES_CACHE", tempdir())

# Each part has the same results alone as among the others.
begins <- function(part) {
  set.seed(1)
  part %in% strsplit(parts, ",")[[1]]
}

# The scan uses only the fit's means, so a short fit serves.
quick_fit <- function(counts, seed = 1, ...) {
  suppressWarnings(fit_fst(counts, ess = 20, seed = seed, ...), "fstbayes_warning_convergence")
}

# The runs of one large `design` share the means of the first, which hardly differ from their own.
first_fits <- new.env()
shared_fit <- function(counts, design) {
  fit <- first_fits[[design]] <- first_fits[[design]] %||% quick_fit(counts)
  fit$counts <- counts
  fit
}

associated <- function(fit, values) {
  found <- suppressWarnings(locus_association(fit, landscape_sites(values)),
                            "fstbayes_warning_confounded")
  found$q_value < 0.1
}

seeded_landscape <- function(run, name, size = c(4000, 80, 40)) {
  file <- file.path(cache, paste0(paste(c(name, size, run), collapse = "-"), ".rds"))
  set.seed(run)
  if (!file.exists(file)) saveRDS(landscape(name, size[1], size[2], size[3]), file)
  readRDS(file)
}

tally <- function(called, data) {
  c(true = sum(called & data$selected), false = sum(called & !data$selected))
}

# `tallies` is the mean of the runs'.
call_verdicts <- function(what, tallies, fewest_true = -Inf, most_false = 0.15) {
  verdict(paste(what, "true calls in a run"), tallies[[1]], at_least = fewest_true)
  verdict(paste(what, "false share"), tallies[[2]] / max(sum(tallies), 1e-9), at_most = most_false)
}

landscape_verdicts <- function(name, size, runs) {
  landscapes <- lapply(seq_len(runs), seeded_landscape, name, size)
  means <- rowMeans(vapply(landscapes, function(data) {
    fit <- shared_fit(landscape_counts(data), toString(c(name, size)))
    c(tally(locus_fst(fit)$q_value < 0.1, data), tally(associated(fit, data$environment), data),
      best_cut_off(data), sum(associated(fit, sample(data$environment))))
  }, numeric(6)))
  what <- sprintf("%s, %d of %d loci, %d copies (%d runs):", name, size[2], size[1], size[3], runs)
  call_verdicts(paste(what, "locus_fst(),"), means[1:2])
  verdict(paste(what, "true calls over the best cut-off's"), means[1] / means[5], at_least = 0.6)
  call_verdicts(paste(what, "locus_association(),"), means[3:4],
                if (name == "coast_gradient") -Inf else means[1])
  verdict(paste(what, "calls for a shuffled covariate"), means[6])
}

five <- c("coast_patchy", "coast_gradient", "expansion", "refugia", "islands")

if (begins("landscapes")) {
  for (name in five) landscape_verdicts(name, c(4000, 80, 40), runs)
}

if (begins("pcadapt")) {
  for (name in five) {
    landscapes <- lapply(seq_len(runs), seeded_landscape, name)
    tallies <- mapply(function(peer, data) tally(peer$called, data), pcadapt_calls(landscapes),
                      landscapes)
    call_verdicts(sprintf("%s (%d runs): pcadapt,", name, runs), rowMeans(tallies), -Inf, Inf)
  }
}

if (begins("sizes")) {
  for (size in list(c(1000, 20, 40), c(2000, 80, 20), c(2000, 40, 100), c(3000, 200, 40))) {
    for (name in five[3:5]) landscape_verdicts(name, size, fewer_runs)
  }
}

# Loci are independent, so a landscape without its selected ones is neutral. The two coasts then
# are one. Each covariate follows the structure.
if (begins("neutral")) {
  for (name in c(five[-1], "grid", "admixture")) {
    calls <- vapply(seq_len(runs), function(run) {
      set.seed(run)
      data <- if (name %in% five) seeded_landscape(run, name) else neutral_landscape(name)
      data$counts <- data$counts[!data$selected, ]
      fit <- shared_fit(landscape_counts(data), name)
      along <- switch(name, expansion = 1:16, refugia = 1:16 > 8, data$environment)
      c(any(locus_fst(fit)$q_value < 0.1), any(associated(fit, along)))
    }, logical(2))
    what <- sprintf("neutral %s (%d runs): share with any call by", name, runs)
    verdict(paste(what, "locus_fst()"), mean(calls[1, ]), at_most = 0.15)
    verdict(paste(what, "locus_association()"), mean(calls[2, ]), at_most = 0.15)
  }
}

# The table that a Python script prints.
simulated <- function(script, ...) {
  file <- file.path(cache, paste0(paste(script, ..., sep = "-"), ".txt"))
  if (!file.exists(file)) {
    python <- Sys.getenv("FSTBAYES_PYTHON", "python3")
    stopifnot(system2(python, c(paste0("validation/", script, ".py"), ...), file) == 0)
  }
  as.matrix(data.table::fread(file))
}

# Each run has a fit of its own, and a covariate that rises along the populations.
linked_verdicts <- function(what, panel) {
  calls <- vapply(seq_len(runs), function(run) {
    fit <- quick_fit(panel(run))
    populations <- nrow(fit$counts$strata)
    c(any(locus_fst(fit)$q_value < 0.1), populations > 2 && any(associated(fit, 1:populations)))
  }, logical(2))
  what <- sprintf("neutral %s (%d runs): share with any call by", what, runs)
  verdict(paste(what, "locus_fst()"), mean(calls[1, ]), at_most = 0.1)
  verdict(paste(what, "locus_association()"), mean(calls[2, ]), at_most = 0.1)
}

if (begins("linked")) {
  for (name in c("islands", "expansion")) {
    for (clusters in c(5, 19, 100)) {
      what <- paste0(name, ", ", clusters, " clusters of 30 identical SNPs")
      linked_verdicts(what, function(run) {
        data <- landscape(name, 2 * clusters + 10, 0)
        data$counts <- data$counts[seq_len(clusters), ]
        repeated_counts(data, 30)
      })
    }
  }
  # The model, demes, chromosomes and 4Nr of each. Odd runs lose their SNPs under 5%.
  for (design in list(c("islands", 8, 10, 20), c("islands", 2, 10, 20), c("line", 12, 4, 50),
                      c("islands", 6, 1, 100))) {
    snps <- rlang::exec(simulated, "scan-chromosomes", !!!design, runs)
    what <- rlang::exec(sprintf, "%s of %s demes, %s chromosomes of 4Nr = %s", !!!design)
    linked_verdicts(what, function(run) {
      common <- abs(rowMeans(snps[, -(1:3)]) / 20 - 0.5) < 0.45
      own <- snps[snps[, 1] == run & (common | run %% 2 == 0), ]
      placed_counts(list(counts = own[, -(1:3)], copies = 20), own[, 2], own[, 3])
    })
  }
  # Power where the loci have places: ten copies of each, or independent loci on five chromosomes.
  for (name in c("refugia", "islands")) {
    means <- rowMeans(vapply(seq_len(fewer_runs), function(run) {
      data <- seeded_landscape(run, name)
      called <- function(counts) locus_fst(shared_fit(counts, name))$q_value < 0.1
      places <- sample(length(data$selected))
      c(tally(called(repeated_counts(data, 10))[c(TRUE, logical(9))], data),
        tally(called(placed_counts(data, places %% 5, 1000 * places)), data), best_cut_off(data))
    }, numeric(5)))
    what <- sprintf("%s (%d runs), %s:", name, fewer_runs, c("clusters of 10", "five chromosomes"))
    call_verdicts(what[1], means[1:2], 0.6 * means[5])
    call_verdicts(what[2], means[3:4], 0.6 * means[5])
  }
}

# How far one more locus moves the other loci, in panels about the size of the learning sample too.
if (begins("jumps")) {
  for (name in c("refugia", "expansion")) {
    data <- landscape(name, 14000, 280)
    moves <- vapply(c(100, 300, 1000, 3000, 7999, 8000, 10000), function(loci) {
      rows <- sample(nrow(data$counts), loci + 1)
      scan <- function(rows) {
        counts <- landscape_counts(list(counts = data$counts[rows, ], copies = data$copies))
        utils::tail(as.data.frame(locus_fst(shared_fit(counts, paste(name, loci)))), loci)
      }
      both <- list(scan(rows), scan(rows[-1]))
      c(max(abs(both[[1]]$probability - both[[2]]$probability)),
        max(abs(both[[1]]$mean - both[[2]]$mean) / (both[[1]]$upper - both[[1]]$lower) * 4))
    }, numeric(2))
    what <- paste0(name, ", one more locus among 100 to 10,000: largest change in")
    verdict(paste(what, "a probability"), max(moves[1, ]), at_most = 0.1)
    verdict(paste(what, "a mean, in quarters of its interval"), max(moves[2, ]), at_most = 0.35)
  }
}

# Weir and Cockerham's overall F_ST of each SNP, for these balanced samples.
moment_fst <- function(snps) {
  populations <- snps / 40
  regions <- t(rowsum(t(populations), rep(1:4, each = 5))) / 5
  within <- rowMeans(populations * (1 - populations)) * 40 / 39
  among_populations <- 40 * rowSums((populations - regions[, rep(1:4, each = 5)])^2) / 16
  among_regions <- 200 * rowSums((regions - rowMeans(regions))^2) / 3
  among <- (among_populations - within) / 40 + (among_regions - among_populations) / 200
  among / (among + within)
}

coalescent_verdicts <- function(what, neutral, selected) {
  draw <- function(snps, count) snps[sample(nrow(snps), count), ]
  calls <- function(snps) {
    counts <- landscape_counts(list(counts = snps, copies = 40), 4)
    locus_fst(shared_fit(counts, what))$q_value < 0.1
  }
  truth <- list(selected = seq_len(5000) <= 100)
  means <- rowMeans(replicate(runs, {
    snps <- rbind(draw(selected, 100), draw(neutral, 4900))
    ranked <- truth$selected[order(-moment_fst(snps))]
    allowed <- cumsum(!ranked) <= 0.1 * seq_along(ranked)
    c(tally(calls(snps), truth), max(0, cumsum(ranked)[allowed]), any(calls(draw(neutral, 5000))))
  }))
  what <- sprintf("coalescent, %s (%d runs):", what, runs)
  call_verdicts(what, means[1:2])
  verdict(paste(what, "true calls over the best F_ST cut-off's"), means[1] / means[3], 0.8)
  verdict(paste(what, "share of neutral runs with any call"), means[4], at_most = 0.15)
}

# Every run draws its loci from the same genealogies, each of which gave 20 SNPs.
if (begins("coalescent")) {
  neutral <- simulated("islands", genealogies, 20, 1, 1)
  selected <- simulated("islands", genealogies %/% 5, 20, 0.05, 2)
  coalescent_verdicts("all SNPs", neutral, selected)
  common <- function(snps) snps[abs(rowMeans(snps) / 40 - 0.5) <= 0.45, ]
  coalescent_verdicts("SNPs of at least 5%", common(neutral), common(selected))
}

# Each design is theta, gene copies, alleles and the SD of the neutral loci's log odds of theta.
if (begins("microsatellites")) {
  for (design in list(c(0.002, 50, 8, 0), c(0.002, 100, 15, 0.3), c(0.01, 60, 8, 0.3),
                      c(0.05, 40, 8, 0.3))) {
    theta <- design[1]
    calls <- replicate(runs, {
      effects <- c(stats::qlogis(8 * theta) - stats::qlogis(theta), stats::rnorm(12, 0, design[4]))
      counts <- simulate_units(13, design[3], 0, rep(theta, 24), design[2], cbind(0, effects))
      loci <- locus_fst(quick_fit(counts))
      c(loci$q_value[1] < 0.1, any(loci$q_value[-1] < 0.1))
    })
    what <- sprintf("13 loci of %d alleles, theta %g, %d copies (%d runs):", design[3], theta,
                    design[2], runs)
    verdict(paste(what, "the locus at eight times theta is called"), mean(calls[1, ]), 0.8)
    verdict(paste(what, "another is called"), mean(calls[2, ]))
  }
}

# Four regions of four populations, each with its own theta. A twenty-fifth of the loci are
# outliers, and the others' log odds of theta are drawn by `scatter`.
coverage_verdicts <- function(what, loci, alleles, scatter, root_weight = 1) {
  own_thetas <- function(count, level) stats::qlogis(level) + 0.6 * stats::rnorm(count)
  shares <- rowMeans(replicate(fewer_runs, {
    logits <- list(own_thetas(4, 0.05), own_thetas(16, 0.03))
    effects <- matrix(scatter(2 * loci), loci) +
      (stats::runif(loci) < 0.04) * stats::rnorm(2 * loci, 3, 0.7)
    counts <- simulate_units(loci, alleles, stats::plogis(logits[[1]]), stats::plogis(logits[[2]]),
                             effects = effects, root_weight = root_weight)
    table <- as.data.frame(locus_fst(quick_fit(counts)))
    truth <- lapply(1:2, function(level) {
      colMeans(stats::plogis(outer(logits[[level]], effects[, level], `+`)))
    })
    holds <- function(truth, suffix) {
      mean(table[[paste0("lower", suffix)]] <= truth & truth <= table[[paste0("upper", suffix)]],
           na.rm = TRUE)
    }
    mapply(holds, c(list(1 - (1 - truth[[1]]) * (1 - truth[[2]])), truth),
           c("", "_region", "_population"))
  }))
  what <- sprintf("coverage of 95%% intervals, %s (%d runs),", what, fewer_runs)
  Map(verdict, paste(what, c("overall", "by region", "by population")), shares, 0.92)
}

if (begins("coverage")) {
  scatters <- list(
    none = numeric, `normal, SD 0.3` = function(n) stats::rnorm(n, 0, 0.3),
    `uniform on -1 to 1` = function(n) stats::runif(n, -1, 1),
    `log gamma(2)` = function(n) log(stats::rgamma(n, 2, 2))
  )
  for (name in names(scatters)) {
    coverage_verdicts(paste("1,500 SNPs, scatter", name), 1500, 2, scatters[[name]], 0.5)
    coverage_verdicts(paste("60 loci of 6 alleles, scatter", name), 60, 6, scatters[[name]])
  }
}

# Neutral data of every kind of marker, from 5 to 5,000 loci, with theta from 0 to 1.
odd_counts <- function() {
  pick <- function(...) sample(c(...), 1)
  loci <- round(5 * 1000^stats::runif(1))
  regions <- pick(1, 1, 2, 3)
  thetas <- sample(c(1e-6, 0.002, 0.05, 0.3, 0.8, 0.9999), 2, TRUE)
  thetas <- list(rep(thetas[1] * (regions > 1), regions), rep(thetas[2], regions * pick(2, 3, 6)))
  thetas[[2]][1] <- pick(thetas[[2]][1], 0.9999)
  kind <- pick("alleles", "genotypes", "reads", "dominant")
  if (kind == "alleles") {
    return(simulate_units(min(loci, 40), pick(3, 10, 30), thetas[[1]], thetas[[2]], pick(4, 60)))
  }
  frequencies <- unit_frequencies(if (kind == "genotypes") loci else min(loci, 200), 2, thetas[[1]],
                                  thetas[[2]], root_weight = pick(0.2, 1))
  sample_diploids(frequencies, regions, pick(2, 5, 30), pick(0, 0.5, 1), kind)
}

if (begins("odd")) {
  outcomes <- replicate(2 * runs, {
    counts <- odd_counts()
    scan <- function(seed) locus_fst(quick_fit(counts, seed))
    tryCatch({
      both <- lapply(1:2, scan)
      known <- !is.na(both[[1]]$probability)
      gaps <- abs(both[[1]]$mean - both[[2]]$mean) / (both[[1]]$upper - both[[1]]$lower) * 4
      c(!all(is.finite(gaps[known])), max(gaps[known]), any(both[[1]]$q_value < 0.1))
    }, fstbayes_error_input = function(error) rep(NA, 3), error = function(error) c(1, NA, NA))
  })
  what <- sprintf("odd data (%d sets that were not refused):", sum(!is.na(outcomes[1, ])))
  verdict(paste(what, "failures"), sum(outcomes[1, ], na.rm = TRUE), at_most = 0)
  verdict(paste(what, "largest gap of two seeds' means, in quarters of an interval"),
          max(outcomes[2, ], na.rm = TRUE), at_most = 0.35)
  verdict(paste(what, "share with any call"), mean(outcomes[3, ], na.rm = TRUE), at_most = 0.15)
}
