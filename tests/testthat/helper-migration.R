line_links <- function(populations) {
  data.frame(from = paste0("P", seq_len(populations - 1)), to = paste0("P", 2:populations))
}

# Populations in a line. `down` is each link's rate towards the last one, and `up` the rate back.
line_model <- function(down, up = down, size = 200, mutation = 1e-5, ...) {
  first <- seq_along(down)
  migration <- matrix(0, length(down) + 1, length(down) + 1)
  migration[cbind(first + 1, first)] <- down
  migration[cbind(first, first + 1)] <- up
  migration_model(migration + diag(1 - rowSums(migration)), size, mutation, ...)
}

snp_study <- function(model, loci, seed = 1, sample_size = 10) {
  simulate(model, loci, seed, sample_size, variable = TRUE, threads = 2)
}

fit_line <- function(study, ..., seed = 1, threads = 2) {
  fit_migration(study, links = line_links(nrow(study$strata)), ..., seed = seed, threads = threads)
}

# Each estimate's distance from the model's Nm, in standard errors.
migrant_scores <- function(fit, model) {
  truth <- (model$size * model$migration)[cbind(fit$flows$to, fit$flows$from)]
  (fit$flows$centre - log(truth)) / fit$flows$below
}
