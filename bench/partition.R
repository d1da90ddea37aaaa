# fit_partition() beside its peers, and at its limits.
# Name sections to run only those: Rscript bench/partition.R listing

library(fstbayes)
source("bench/tools.R")
source("tests/testthat/helper-draws.R")
source("tests/testthat/helper-partition.R")
sections <- list()

# The value of `work`, with its elapsed and CPU seconds.
timed <- function(work) c(as.list(time_of(work)), list(value = work))

# K varies among these 200 populations at one locus, and is settled by two.
sections$moves <- function() {
  counts <- simulate_groups(rep(1:10, 20), 0.02, 1, 10)
  rates <- vapply(c("all", "published"), function(moves) {
    spent <- timed(suppressWarnings(
      fit_partition(counts, model = "baps", moves = moves, max_draws = 10000, seed = 1)
    ))
    groups <- posterior::extract_variable_matrix(posterior::as_draws(spent$value), "groups")
    # Chains that never change K have one effective draw each, at most.
    ess <- max(posterior::ess_bulk(groups), ncol(groups), na.rm = TRUE)
    verdict(sprintf("200 populations, %s moves: standard deviation of K", moves), sd(groups))
    verdict(sprintf("200 populations, %s moves: effective draws of K per CPU second", moves),
            ess / spent[["cpu"]])
    ess / spent[["cpu"]]
  }, 0)
  verdict("200 populations: all moves over the paper's", rates[[1]] / rates[[2]], at_least = 20)
}

sections$listing <- function() {
  source_file <- tempfile(fileext = ".c")
  file.copy("bench/partition_listing.c", source_file)
  stopifnot(tools::Rcmd(c("SHLIB", source_file), stdout = FALSE, stderr = FALSE) == 0)
  dyn.load(sub("[.]c$", .Platform$dynlib.ext, source_file))
  counts <- simulate_groups(rep(1:4, 3), 0.05, 12, 4)
  list_all <- function() {
    .C("list_partitions", counts$counts, 12L, counts$loci$alleles, 12L,
       together = matrix(0, 12, 12), groups = numeric(12))
  }
  recurse <- function() fit_partition(counts, model = "baps", method = "exact", threads = 1)
  listed <- list_all()
  fit <- recurse()
  listing <- time_of(list_all(), times = 3)
  exact <- time_of(for (run in 1:50) recurse(), times = 3) / 50
  errors <- c((coassignment(fit) - listed$together)[upper.tri(diag(12))],
              group_counts(fit)$probability - listed$groups)
  verdict("12 populations by 12 loci: exact from the listing", max(abs(errors)), at_most = 1e-8)
  verdict("12 populations by 12 loci: CPU seconds, listing", listing[["cpu"]])
  verdict("12 populations by 12 loci: CPU seconds, exact", exact[["cpu"]])
  verdict("12 populations by 12 loci: listing over exact", listing[["cpu"]] / exact[["cpu"]],
          at_least = 20)
}

sections$twenty <- function() {
  counts <- simulate_groups(rep(1:5, 4), 0.05, 12, 5)
  for (prior in c("flat", "uniform_k")) {
    run <- in_fresh_r(function(counts, prior) {
      system.time(fit_partition(counts, model = "baps", method = "exact", partition_prior = prior,
                                threads = 2))
    }, counts, prior)
    what <- sprintf('exact, 20 populations by 12 loci, "%s":', prior)
    verdict(paste(what, "seconds on two threads"), run$value[["elapsed"]], at_most = 60)
    verdict(paste(what, "CPU seconds"), sum(run$value[1:2]))
    verdict(paste(what, "peak MB"), run$peak_mb, at_most = 1024)
  }
}

sections$thousands <- function() {
  for (populations in c(1000, 3000)) {
    membership <- rep_len(1:20, populations)
    counts <- simulate_groups(membership, 0.05, 10, 10)
    spent <- timed(fit_partition(counts, seed = 1))
    fit <- spent$value
    what <- sprintf("%d populations in 20 groups (%s, %s):", populations, fit$model, fit$method)
    verdict(paste(what, "seconds"), spent[["elapsed"]])
    verdict(paste(what, "CPU seconds"), spent[["cpu"]])
    verdict(paste(what, "true partition found"), +is_partition(fit, membership), at_least = 1)
  }
}

sections$genome <- function() {
  cases <- list(
    "52 groups at 0.02" = list(1:52, 0.02), "52 groups at 0.2" = list(1:52, 0.2),
    "13 groups at 0.05" = list(rep(1:13, 4), 0.05), "one group" = list(rep(1, 52), 0.05)
  )
  for (name in names(cases)) {
    counts <- simulate_groups(cases[[name]][[1]], cases[[name]][[2]], 1e5, shape = 0.5)
    spent <- timed(fit_partition(counts, seed = 1))
    fit <- spent$value
    what <- sprintf("100,000 SNPs by 52 populations, %s (%s):", name, fit$model)
    verdict(paste(what, "true partition found"), +is_partition(fit, cases[[name]][[1]]),
            at_least = 1)
    verdict(paste(what, "CPU seconds"), spent[["cpu"]])
    verdict(paste(what, "CPU seconds of summary()"), time_of(summary(fit))[["cpu"]])
    verdict(paste(what, "CPU seconds of divergence()"), time_of(divergence(fit))[["cpu"]])
    if (name != "one group") {
      verdict(paste(what, "time over fit_fst()'s"),
              spent[["elapsed"]] / time_of(fit_fst(counts, seed = 1))[["elapsed"]], at_most = 1)
    }
  }
}

# Each case beside an earlier release, whose library FSTBAYES_BASELINE names.
sections$baseline <- function() {
  baseline <- Sys.getenv("FSTBAYES_BASELINE")
  if (!nzchar(baseline)) {
    return(message("Set FSTBAYES_BASELINE to compare with an earlier release."))
  }
  exact <- list(model = "baps", method = "exact")
  genome <- function(membership, fst) list(data = list(membership, fst, 1e5, shape = 0.5))
  cases <- list(
    "1,000 populations" = list(data = list(rep_len(1:20, 1000), 0.05, 10, 10)),
    "genome, 52 groups at 0.02" = genome(1:52, 0.02),
    "genome, 52 groups at 0.2" = genome(1:52, 0.2),
    "genome, 13 groups" = genome(rep(1:13, 4), 0.05),
    "genome, one group" = genome(rep(1, 52), 0.05),
    "exact, 12 populations, 50 times" = list(data = list(rep(1:4, 3), 0.05, 12, 4), fit = exact,
                                             times = 50),
    "exact, 20 populations, flat" = list(data = list(rep(1:5, 4), 0.05, 12, 5), fit = exact),
    "exact, 20 populations, uniform_k" = list(data = list(rep(1:5, 4), 0.05, 12, 5),
                                              fit = c(exact, partition_prior = "uniform_k")),
    "200 populations, all moves" = list(data = list(rep(1:10, 20), 0.02, 1, 10), draws = 10000,
                                        fit = list(model = "baps")),
    "200 populations, published moves" = list(data = list(rep(1:10, 20), 0.02, 1, 10),
                                              draws = 10000,
                                              fit = list(model = "baps", moves = "published")),
    "3,000 populations" = list(data = list(rep_len(1:20, 3000), 0.05, 10, 10))
  )
  run <- function(case) {
    library(fstbayes)
    for (helper in c("draws", "partition")) source(sprintf("tests/testthat/helper-%s.R", helper))
    set.seed(1)
    arguments <- c(list(do.call(simulate_groups, case$data), seed = 1), case$fit)
    limit <- intersect(c("max_draws", "max_sweeps"), names(formals(fit_partition)))[1]
    arguments[[limit]] <- case$draws
    spent <- system.time(for (time in seq_len(max(case$times, 1))) {
      fit <- suppressWarnings(do.call(fit_partition, arguments))
    })
    c(cpu = sum(spent[1:2]), done = !isFALSE(fit$converged),
      found = is_partition(fit, case$data[[1]]))
  }
  for (name in names(cases)) {
    now <- callr::r(run, list(cases[[name]]))
    before <- callr::r(run, list(cases[[name]]), libpath = c(baseline, .libPaths()))
    verdict(sprintf("%s: %.2f CPU seconds over the baseline's %.2f", name, now[["cpu"]],
                    before[["cpu"]]), now[["cpu"]] / before[["cpu"]], at_most = 2)
    if (is.null(cases[[name]]$fit)) {
      verdict(paste0(name, ": converged on the true partition"), now[["done"]] * now[["found"]],
              at_least = 1)
    }
  }
}

wanted <- commandArgs(trailingOnly = TRUE)
for (name in if (length(wanted)) wanted else names(sections)) {
  set.seed(1)
  sections[[name]]()
}
