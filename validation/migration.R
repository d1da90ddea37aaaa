# fit_migration() and isolation_by_distance() on coalescent data, which their code did not make.
# Usage: migration.R [RUNS]. Needs jsonlite, a C compiler, and a Python with msprime.
library(fstbayes)
source("bench/tools.R")
source("validation/migration-designs.R")
runs <- replicates_asked(50)

# A function that gives each run's counts. On the grids and the tree, the runs take different SNPs
# from one pool of msprime's genealogies, and so share that pool's sampling error. Some of a run's
# SNPs then share a genealogy, and their positions say so.
panels <- function(name, kind) {
  filtered <- kind == "SNPs above 5%"
  if (kind == "microsatellites") {
    pool <- microsatellite_pool(name)
    return(function(run) microsatellite_counts(name, pool[20 * (run - 1) + 1:20, ]))
  }
  if (kind == "linked SNPs") {
    return(linked_panels(name))
  }
  if (!name %in% c("grid", "gap", "tree")) {
    return(function(run) snp_counts(name, unlinked_snps(name, run, filtered)))
  }
  pool <- snp_pool(name)
  kept <- withr::with_seed(1, sample(which(!filtered | abs(rowMeans(pool) / 20 - 0.5) < 0.45)))
  function(run) {
    rows <- kept[(5000 * (run - 1) + 0:4999) %% length(kept) + 1]
    snp_counts(name, pool[rows, ], rows)
  }
}

# Each run has 5,000 SNPs from 200 genealogies of its own, in their order along one chromosome.
linked_panels <- function(name) {
  pool <- snp_pool(name)
  part <- ceiling(50 * seq_len(nrow(pool)) / nrow(pool))
  function(run) {
    rows <- withr::with_seed(run, sort(sample(which(part == run), 5000)))
    snp_counts(name, pool[rows, ], rows)
  }
}

fit_design <- function(counts, name, run, model = NULL, ...) {
  suppressWarnings(classes = "fstbayes_warning_misfit", {
    fit_migration(counts, links = designs[[name]]$links, model = model, ..., seed = run,
                  threads = 1)
  })
}

fits_of <- function(name, kind, model = NULL) {
  panel <- panels(name, kind)
  lapply(seq_len(runs), function(run) fit_design(panel(run), name, run, model))
}

with_truth <- function(fit, name) {
  design <- designs[[name]]
  table <- summary(fit)
  ends <- matrix(match(c(table$to, table$from), design$strata$population), ncol = 2)
  cbind(table, truth = (design$sizes * design$migration)[ends], rate = design$migration[ends])
}

share_of <- function(fits, holds) mean(vapply(fits, holds, NA))
flagged <- function(fit) fit$check$p_value < 0.01

judge_rates <- function(fits, name, kind, label = name) {
  table <- do.call(rbind, lapply(fits, with_truth, name))
  what <- paste0(label, ", ", kind, ": ")
  verdict(paste0(what, "median error of Nm"), stats::median(abs(table$mean / table$truth - 1)),
          at_most = if (kind == "SNPs") 0.15 else Inf)
  verdict(paste0(what, "coverage"), mean(table$lower <= table$truth & table$truth <= table$upper),
          at_least = if (kind == "SNPs") 0.9 else 0.85)
  verdict(paste0(what, "flagged as no equilibrium"), share_of(fits, flagged), at_most = 0.1)
  if (anyNA(table$barrier)) {
    return(invisible())
  }
  slow <- table$rate < max(table$rate) / 4
  called <- matrix(table$barrier >= 0.95, ncol = runs)
  if (any(slow)) {
    verdict(paste0(what, "the barrier is called"), mean(called[slow]),
            at_least = if (kind == "microsatellites") -Inf else 0.9)
  }
  verdict(paste0(what, "any other link is called"), mean(colSums(called & !slow) > 0),
          at_most = 0.1)
}

# The two simulators are compared on the mean frequencies, heterozygosities and share of singletons.
# The errors are those of 50 batches of genealogies from each.
for (name in c("islands", "river")) {
  features <- function(snps) {
    c(colMeans(snps), colMeans(snps * (20 - snps)), colMeans((snps - rowMeans(snps))^2),
      mean(rowSums(snps) == 1))
  }
  pool <- snp_pool(name)
  part <- ceiling(50 * seq_len(nrow(pool)) / nrow(pool))
  theirs <- sapply(1:50, function(batch) features(pool[part == batch, ]))
  ours <- sapply(seq_len(runs), function(run) features(unlinked_snps(name, run, FALSE)))
  errors <- sqrt(apply(theirs, 1, stats::var) / 50 + apply(ours, 1, stats::var) / runs)
  verdict(paste0(name, ": genealogies.c against msprime, largest z"),
          max(abs(rowMeans(ours) - rowMeans(theirs)) / errors), at_most = 3.5)
}

kinds <- c("SNPs", "SNPs above 5%", "microsatellites")
for (name in c("line", "ring", "grid", "unequal", "islands")) {
  for (kind in kinds) {
    judge_rates(fits_of(name, kind), name, kind)
  }
}
# Islands have only two rates, so their coverage needs more runs than that of many links.
fits <- lapply(seq_len(3 * runs), function(run) {
  fit_design(panels("islands", "SNPs")(run), "islands", run)
})
judge_rates(fits, "islands", "SNPs", paste("islands in", 3 * runs, "runs"))
scores <- sapply(fits, function(fit) (fit$common$centre - log(c(1, 4))) / fit$common$below)
for (level in 1:2) {
  what <- paste("islands, the errors of level", level, "over their scales:")
  verdict(paste(what, "mean"), mean(scores[level, ]), -0.3, 0.3)
  verdict(paste(what, "SD"), stats::sd(scores[level, ]), at_most = 1.15)
}
judge_rates(fits_of("islands", "linked SNPs"), "islands", "linked SNPs")
panel <- panels("islands", "linked SNPs")
verdict("islands, linked SNPs in five stated blocks: flagged as no equilibrium",
        share_of(seq_len(runs), function(run) {
          counts <- panel(run)
          blocks <- stats::setNames(rep(1:5, each = 1000), counts$loci$locus)
          flagged(fit_design(counts, "islands", run, blocks = blocks))
        }), at_most = 0.1)
for (kind in kinds) {
  judge_rates(fits_of("grid", kind, "stepping_stone"), "grid", kind, "grid with one rate")
}
for (name in c("even", "gap")) {
  judge_rates(fits_of(name, "SNPs"), name, "SNPs")
}

preferred <- function(name, kind = "SNPs") {
  models <- lapply(c("stepping_stone", "links", "directional"), fits_of, name = name, kind = kind)
  choice <- function(...) with(compare_migration(...), model[preferred])
  unlist(do.call(Map, c(choice, models)))
}
for (kind in kinds[1:2]) {
  verdict(paste0("unequal, ", kind, ": the directional model is preferred"),
          mean(preferred("unequal", kind) == "directional"), at_most = 0.1)
}
verdict("equal rates and sizes: one rate is preferred",
        mean(preferred("even") == "stepping_stone"), at_least = 0.9)
verdict("river: the directional model is preferred", mean(preferred("river") == "directional"))
for (name in c("river", "against")) {
  for (kind in kinds[1:2]) {
    table <- do.call(rbind, lapply(fits_of(name, kind, "directional"), with_truth, name))
    what <- paste0(name, ", ", kind, ", directional model: ")
    verdict(paste0(what, "coverage"), mean(table$lower <= table$truth & table$truth <= table$upper),
            at_least = if (kind == "SNPs") 0.9 else 0.85)
    verdict(paste0(what, "median of upper over lower"), stats::median(table$upper / table$lower))
  }
}

# Six islands whose F_ST is about one standard error, or a hundredth of one.
for (migrants in c(250, 25000)) {
  fst <- 1 / (1 + 4 * migrants * 6 / 5)
  limits <- sapply(seq_len(runs), function(run) {
    set.seed(run)
    p <- stats::runif(1000, 0.05, 0.95)
    p <- stats::rbeta(6000, p * (1 / fst - 1), (1 - p) * (1 / fst - 1))
    counts <- snp_counts("even", matrix(stats::rbinom(6000, 20, p), 1000))
    summary(fit_design(counts, "islands", run), "model")$lower
  })
  what <- paste0("islands with Nm = ", migrants, ", 1,000 SNPs: ")
  verdict(paste0(what, "the lower limit holds"), mean(limits <= migrants), at_least = 0.9)
  verdict(paste0(what, "median lower limit"), stats::median(limits))
}

for (model in c("stepping_stone", "links")) {
  verdict(paste("tree without migration: flagged under", model),
          share_of(fits_of("tree", "SNPs", model), flagged), at_least = 0.8)
}

# On a line of P equal populations, F_ST / (1 - F_ST) is about the steps between two over 8 Nm. The
# truth is the slope of the exact moments.
places <- data.frame(population = labels_for(6), x = 1:6, y = 0)
exact <- stationary_moments(migration_model(stepping_stone(6, 0.004), reference_size, 1e-12))
fst <- as.data.frame(exact, by = "pair")$theta_II_star
slope <- stats::coef(stats::lm(fst / (1 - fst) ~ c(stats::dist(1:6))))[[2]]
panel <- panels("even", "SNPs")
lines <- lapply(seq_len(runs), function(run) {
  isolation_by_distance(panel(run), places, dimensions = 1, seed = run, threads = 1)
})
verdict("Rousset's slope on a line: coverage",
        share_of(lines, function(line) line$lower <= slope && slope <= line$upper), at_least = 0.9)
panel <- panels("islands", "SNPs")
rejected <- vapply(seq_len(runs), function(run) {
  set.seed(run)
  places <- data.frame(population = labels_for(12), x = runif(12), y = runif(12))
  isolation_by_distance(panel(run), places, permutations = 999, seed = run, threads = 1)$p_value
}, 0) <= 0.05
verdict("Mantel's test, islands at random places: rejected", mean(rejected), at_most = 0.12)
