# Runs the examples of the first release's help pages, vignettes and demo on today's package. Each
# call that fails must have its upgrade step in NEWS.md.
#
# Given the path of a library that holds that release, it also saves results of every kind with it,
# and opens them here.
library(fstbayes)
source("bench/tools.R")
options(fstbayes.threads = 1)
grDevices::pdf(NULL)
release <- "5b7bc4e"

# Text of a call that may fail or of its error, and the words of NEWS.md that give its step.
upgrade_steps <- c(
  `not "pairwise"` = 'drop `model = "auto"` or `model = "pairwise"`'
)

sources <- tempfile()
archive <- tempfile(fileext = ".tar")
system2("git", c("archive", "-o", archive, release, "man", "vignettes", "demo"))
utils::untar(archive, exdir = sources)

code_of <- function(file) {
  script <- withr::local_tempfile(lines = character())
  switch(tools::file_ext(file),
    Rd = tools::Rd2ex(file, script, commentDonttest = FALSE),
    Rmd = knitr::purl(file, script, quiet = TRUE),
    R = file.copy(file, script, overwrite = TRUE)
  )
  parse(script, keep.source = FALSE)
}

# Each call of a page that fails, with its error. Those that need a failed call's result are not
# run. The errors that a vignette shows on purpose are printed, and are no failures.
run_page <- function(file) {
  withr::local_dir(dirname(file))
  page <- new.env(parent = globalenv())
  lacking <- failures <- character()
  for (call in code_of(file)) {
    blocked <- any(all.vars(call) %in% lacking)
    outcome <- if (!blocked) {
      try(silent = TRUE, utils::capture.output(suppressMessages({
        result <- withVisible(eval(call, page))
        if (result$visible) print(result$value)
      })))
    }
    options(fstbayes.threads = 1)
    failed <- inherits(outcome, "try-error")
    failures <- c(failures, if (failed) paste0(basename(file), ": ", deparse1(call), "\n", outcome))
    lacking <- c(lacking, if ((blocked || failed) && rlang::is_call(call, "<-")) all.vars(call)[1])
  }
  failures
}

paths <- Sys.glob(file.path(sources, c("man/*.Rd", "vignettes/*.Rmd", "demo/*.R")))
failures <- unlist(lapply(paths, run_page))
news <- gsub("\\s+", " ", paste(readLines("NEWS.md"), collapse = " "))
in_news <- vapply(upgrade_steps, grepl, NA, news, fixed = TRUE)
explained <- vapply(failures, function(failure) {
  any(vapply(names(upgrade_steps)[in_news], grepl, NA, failure, fixed = TRUE))
}, NA)
cat(failures, sep = "")
verdict("Pages run", length(paths))
verdict("Calls that need an upgrade step", sum(explained))
verdict("Calls that fail without a step in NEWS.md", sum(!explained), at_most = 0)

results_of_release <- function() {
  library(fstbayes)
  stopifnot(utils::packageVersion("fstbayes") == "0.1.0")
  options(fstbayes.threads = 1)
  set.seed(1)
  example <- function(name) system.file("extdata", name, package = "fstbayes")
  islands <- island_model(2, 3, size = 50, m_within = 0.05, m_among = 0.01, mutation = 0.002)
  coast <- migration_model(stepping_stone(4, m = 0.05), 50, stepwise_mutation(6, 1e-3))
  snps <- simulate(islands, 300, sample_size = 10, variable = TRUE)
  bands <- data.frame(population = rep(1:4, each = 10), matrix(stats::rbinom(800, 1, 0.5), 40))
  data <- list(
    snps = snps, repeats = simulate(coast, 8), genepop = read_alleles(example("snails.gen")),
    vcf = read_alleles(example("snails.vcf"), example("snails-map.csv")),
    selfers = allele_counts(gtrunchier[gtrunchier$patch <= 8, ], ~ locality / patch),
    pools = allele_counts(as.data.frame(snps[, 1:30]), ~ region / population, pool_size = 20),
    bands = allele_counts(bands, ~population, dominant = TRUE)
  )
  fits <- c(lapply(data, fit_fst, ess = 50), list(
    beta = fit_fst(data$repeats, model = "beta", ess = 50),
    reduced = fit_fst(data$repeats, model = "reduced", ess = 50),
    inbred = fit_fst(snps, inbreeding = 0.5, ess = 50)
  ))
  partitions <- c(lapply(data, fit_partition), lapply(
    list(chains = list(method = "mcmc"), annealed = list(method = "anneal"),
         published = list(model = "baps"), paired = list(model = "pairwise"),
         genotypes = list(model = "genotype")),
    function(arguments) do.call(fit_partition, c(list(data$selfers), arguments))
  ))
  some <- fits[c("vcf", "selfers", "bands")]
  models <- list(islands = islands, coast = coast)
  c(
    counts = data, fit = fits, partition = partitions, moments = lapply(data, weir_cockerham),
    pairs = lapply(fits, pairwise_fst), units = lapply(some, population_fst, ess = 50),
    loci = lapply(some, locus_fst), check = lapply(some, pp_check, replicates = 20), model = models,
    stationary = lapply(models, stationary_moments), theta = lapply(models, simulate_theta, 0.1),
    paths = lapply(models, simulate_trajectories, 5),
    list(strata = compare_strata(data$vcf, ~ valley / population, ~population, ess = 50))
  )
}

# What takes each class as its input.
uses <- list(
  allele_counts = alist(check_data(x), filter_data(x, maf = 0.05), weir_cockerham(x), x[-1, -1],
                        test_differentiation(x), pairwise_fst(x), fit_fst(x, ess = 50),
                        fit_partition(x)),
  fstbayes_fst = alist(confint(x), gene_flow(x), pairwise_fst(x), locus_fst(x),
                       population_fst(x, ess = 20, chains = 2), pp_check(x, replicates = 20),
                       posterior::as_draws(x), write_report(x, tempfile(), parts = "tests")),
  fstbayes_partition = alist(confint(x), best_partition(x), top_partitions(x), divergence(x)),
  process_model = alist(stationary_moments(x), simulate(x, 2), simulate_trajectories(x, 2))
)

old_library <- commandArgs(trailingOnly = TRUE)
if (length(old_library)) {
  saved <- callr::r(results_of_release, libpath = c(old_library, .libPaths()))
  faults <- unlist(Map(function(x, name) {
    calls <- c(alist(x, summary(x), plot(x), as.data.frame(x)), uses[[class(x)[1]]])
    lapply(calls, function(call) {
      outcome <- try(utils::capture.output(print(eval(call))), silent = TRUE)
      if (inherits(outcome, "try-error")) paste(name, deparse1(call), outcome)
    })
  }, saved, names(saved)))
  cat(faults, sep = "")
  verdict("Results saved by the first release", length(saved))
  verdict("Calls that fail on them", length(faults), at_most = 0)
}
