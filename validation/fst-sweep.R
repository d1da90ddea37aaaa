# Odd data sets, each with two seeds and both methods, through every analysis that rests on a fit.
# Usage: fst-sweep.R [DATA SETS]
library(fstbayes)
source("bench/tools.R")
source("tests/testthat/helper-draws.R")
source("tests/testthat/helper-fst.R")
options(fstbayes.threads = 1)
sets <- replicates_asked(300)

# A seed gives a set of 5 to 5,000 loci, even in the logarithm. The sampler takes minutes on the
# largest, so fewer of those are run: the early seeds of any size, and the later ones if small.
loci_of <- function(number) {
  set.seed(number)
  round(5 * 1000^stats::runif(1))
}
candidates <- seq_len(10 * sets)
numbers <- order(candidates * vapply(candidates, loci_of, 0)^0.6)[seq_len(sets)]

# A long table. Its first population may be a pure line, and its loci are of the given kinds.
odd_data <- function(loci, units, kind) {
  theta <- sample(c(0, 0.003, 0.03, 0.1, 0.3, 0.7, 0.97, 1 - 1e-9), length(units), TRUE,
                  c(2, 2, 4, 4, 3, 1, 1, 1))
  size <- sample(c(3, 10, 25), 1)
  draw <- function(loci, alleles, name) {
    counts <- simulate_hierarchy(
      loci, units, theta, stats::runif(1, 0.1, 0.6), rep(1 / alleles, alleles),
      individuals = size, missing = sample(c(0, 0.3), 1)
    )
    transform(as.data.frame(counts), locus = paste0(name, locus), dominant = name == "band")
  }
  table <- draw(loci, 2, "snp")
  few <- min(ceiling(loci / 4), 20)
  if (kind %in% c("many alleles", "all markers", "pools")) {
    table <- rbind(table, draw(few, 7, "msat"))
  }
  if (kind %in% c("dominant", "all markers")) {
    bands <- draw(few, 2, "band")
    table <- rbind(table, transform(bands, allele = c("absent", "present")[as.integer(allele)]))
  }
  sample_of <- interaction(table[c(paste0("level", seq_along(units)), "locus")], drop = TRUE)
  if (kind == "pure line") {
    first <- rowSums(table[seq_along(units)] != 1) == 0
    commonest <- seq_len(nrow(table)) %in% tapply(seq_len(nrow(table)), sample_of, function(rows) {
      rows[which.max(table$count[rows])]
    })
    table$count[first] <- (stats::ave(table$count, sample_of, FUN = sum) * commonest)[first]
  }
  if (kind == "pools") {
    table$count <- stats::rpois(nrow(table), 2 * table$count)
    table$pool_size <- size
  }
  if (!any(table$dominant)) table$dominant <- NULL
  strata <- stats::reformulate(paste0("level", seq_along(units), collapse = "/"))
  list(counts = allele_counts(table, strata), inbreeding = if (any(table[["dominant"]])) 0.2)
}

# Means, SDs and widths of what each analysis leads with, and its CPU seconds.
analyse <- function(data, method, seed) {
  fit_of <- function(...) {
    fit_fst(data$counts, ..., method = method, inbreeding = data$inbreeding, seed = seed)
  }
  spent <- system.time({
    fit <- fit_of()
    table <- summary(fit)
    table <- table[grepl("^(fst|theta_II_star|theta\\[)", table$variable), ]
    units <- as.data.frame(population_fst(fit, seed = seed))
    scanned <- tryCatch(locus_fst(fit), fstbayes_error_input = function(error) NULL)
    inner <- paste(names(fit$strata)[-1], collapse = "/")
    poolable <- nzchar(inner) && is.null(data$counts$pool_size) && is.null(data$inbreeding)
    other <- if (poolable) fit_of(stats::reformulate(inner), ess = 100) else fit
    ranked <- compare_strata(fit, other, seed = seed)
    stopifnot(is.finite(ranked$elpd), is.finite(scanned$q_value))
  })
  rows <- rbind(table[c("mean", "sd", "lower", "upper")], units[c("mean", "sd", "lower", "upper")])
  list(rows = rows, seconds = sum(spent[1:2]), is_unit = seq_len(nrow(rows)) > nrow(table))
}

one_set <- function(number) {
  loci <- loci_of(number)
  units <- list(2, 3, 6, c(2, 2), c(2, 3), c(3, 2), c(2, 2, 2))[[sample(7, 1)]]
  kind <- sample(c("SNPs", "pure line", "pools", "dominant", "many alleles", "all markers"), 1)
  data <- suppressWarnings(odd_data(loci, units, kind))
  unconverged <- 0
  runs <- withCallingHandlers(
    tryCatch(
      Map(analyse, list(data), rep(c("mcmc", "quadrature"), 2), c(1, 2, 3, 4)),
      error = identity
    ),
    fstbayes_warning_convergence = function(warning) {
      unconverged <<- unconverged + 1
      invokeRestart("muffleWarning")
    }
  )
  found <- data.frame(
    number, kind, loci, populations = prod(units), refused = FALSE, failed = FALSE, unconverged,
    gap = 0, width = 0, unit_gap = 0, unit_width = 0, mcmc = NA, quadrature = NA
  )
  if (inherits(runs, "error")) {
    message(number, ": ", conditionMessage(runs))
    found[[if (inherits(runs, "fstbayes_error_input")) "refused" else "failed"]] <- TRUE
    return(found)
  }
  column <- function(name) vapply(runs, function(run) run$rows[[name]], runs[[1]]$rows$mean)
  spread <- function(values) apply(values, 1, max) - apply(values, 1, min)
  widths <- column("upper") - column("lower")
  gaps <- cbind(spread(column("mean")) / rowMeans(column("sd")), spread(widths) / rowMeans(widths))
  worst <- function(rows) apply(gaps[rows, , drop = FALSE], 2, max, 0, na.rm = TRUE)
  found[c("gap", "width")] <- as.list(worst(!runs[[1]]$is_unit))
  found[c("unit_gap", "unit_width")] <- as.list(worst(runs[[1]]$is_unit))
  seconds <- vapply(runs, `[[`, 0, "seconds")
  found[c("mcmc", "quadrature")] <- list(max(seconds[c(1, 3)]), max(seconds[c(2, 4)]))
  message(paste(format(found, digits = 2), collapse = " "))
  found
}

found <- do.call(rbind, lapply(numbers, one_set))
verdict("Data sets", nrow(found))
verdict("With over 400 loci", sum(found$loci > 400))
verdict("Most loci", max(found$loci))
verdict("Refused as unable to answer", sum(found$refused))
verdict("With a numerical or internal error", sum(found$failed), at_most = 0)
verdict("With a run that did not converge", sum(found$unconverged > 0))
verdict("Whose four fits' means differ by over 0.35 SD", sum(found$gap > 0.35), at_most = 0)
verdict("Whose four fits' widths differ by over 30%", sum(found$width > 0.3), at_most = 0)
verdict("The same for a unit's mean", sum(found$unit_gap > 0.35), at_most = 0)
verdict("The same for a unit's width", sum(found$unit_width > 0.3), at_most = 0)
size <- floor(log(found$loci * found$populations, 3))
for (method in c("mcmc", "quadrature")) {
  usual <- stats::ave(found[[method]], size, FUN = function(x) stats::median(x, na.rm = TRUE))
  verdict(paste("Over ten times the median time for their size, by", method),
          sum(found[[method]] > 10 * usual, na.rm = TRUE), at_most = 0)
}
