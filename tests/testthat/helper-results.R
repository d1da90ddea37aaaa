# One small result of every class that the package prints, named by class. They are made once.
example_results <- local({
  results <- NULL
  function() {
    results <<- results %||% withr::with_seed(1, make_example_results())
    results
  }
})

make_example_results <- function() {
  demography <- island_model(2, 3, size = 50, m_within = 0.052, m_among = 0.01, mutation = 0.002)
  file <- system.file("extdata", "snails.vcf", package = "fstbayes")
  map <- system.file("extdata", "snails-map.csv", package = "fstbayes")
  counts <- read_alleles(file, map)
  sites <- data.frame(population = c("Alder", "Birch", "Cedar", "Damson"), x = c(0, 1, 5, 7),
                      y = c(0, 1, 0, 1))
  fit <- fit_fst(counts, ess = 100, seed = 1)
  results <- list(
    counts, allele_files(file, map), check_data(counts), population_diversity(counts),
    weir_cockerham(counts, seed = 1), test_differentiation(counts, seed = 1), pairwise_fst(counts),
    window_fst(counts, 500), fit, gene_flow(fit), population_fst(fit, ess = 100, seed = 1),
    pp_check(fit, replicates = 20, seed = 1),
    compare_strata(fit, fit_fst(counts, ~population, ess = 100, seed = 1), seed = 1),
    locus_fst(fit), locus_association(fit, data.frame(sites[1], depth = c(1, 4, 3, 1))),
    fit_partition(counts, seed = 1), isolation_by_distance(counts, sites, seed = 1),
    fit_migration(counts, coordinates = sites, model = "stepping_stone", seed = 1),
    demography, stationary_moments(demography),
    simulate_theta(demography, tolerance = 0.1, seed = 1),
    simulate_trajectories(demography, 5, seed = 1)
  )
  rlang::set_names(results, vapply(results, function(result) class(result)[1], ""))
}
