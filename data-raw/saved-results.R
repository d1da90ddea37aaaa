# Saves a small result of each class for tests/testthat/saved/, as "<class>-<release>.rds". Files
# that are there stay as they are: they stand for what users have saved. Raise `release` for each.
library(fstbayes)
source("tests/testthat/helper-results.R")
release <- 2
set.seed(1)
results <- make_example_results()
# Fewer draws keep the files small, and a list of files would hold this machine's paths.
results$fstbayes_fst <- fit_fst(results$allele_counts, ess = 20, chains = 2, max_draws = 300)
results$population_fst <- population_fst(results$fstbayes_fst, ess = 20, chains = 2)
results$allele_files <- NULL
for (class in names(results)) {
  file <- sprintf("tests/testthat/saved/%s-%d.rds", class, release)
  if (!file.exists(file)) {
    result <- results[[class]]
    saveRDS(list(result = result, summary = summary(result)), file, compress = "xz")
  }
}
