# fit_migration() against optim() with a dense solve on the same objective, and at larger sizes.
library(fstbayes)
source("bench/tools.R")

# SNPs of 10 diploids from each population of a grid, with Nm = 1 on each link.
grid_study <- function(rows, columns, loci = 5000) {
  rate <- 1 / (200 * rows * columns * 50)
  model <- migration_model(stepping_stone(c(rows, columns), m = 0.08), 50, rate)
  list(
    counts = simulate(model, loci, seed = 1, sample_size = 10, variable = TRUE),
    places = data.frame(population = model$strata$population,
                        expand.grid(x = seq_len(columns), y = seq_len(rows)))
  )
}

fit_grid <- function(study) {
  suppressWarnings(fit_migration(study$counts, coordinates = study$places, seed = 1, threads = 1),
                   classes = "fstbayes_warning_misfit")
}

# The objective that a fit of the "links" model ended with. Each value solves for the mean
# coalescence times of all P (P + 1) / 2 pairs at once.
dense_objective <- function(fit) {
  parts <- fit$objective
  count <- length(fit$populations)
  links <- nrow(fit$flows) / 2
  pairs <- which(lower.tri(diag(count), diag = TRUE), arr.ind = TRUE)
  number <- matrix(0L, count, count)
  number[pairs] <- number[pairs[, 2:1]] <- seq_len(nrow(pairs))
  # Where a move of the first lineage, and of the second, takes each pair.
  moves <- lapply(1:2, function(end) {
    moving <- which(outer(pairs[, end], fit$flows$to, "=="), arr.ind = TRUE)
    target <- number[cbind(fit$flows$from[moving[, 2]], pairs[moving[, 1], 3 - end])]
    list(cells = cbind(moving[, 1], target), link = (moving[, 2] + 1) %/% 2)
  })
  between <- !diag(count)
  target <- (fit$observed - parts$spectrum_effect) / mean(fit$observed[between])
  function(parameters) {
    rates <- exp(parameters[1] + parameters[1 + seq_len(links)])
    system <- matrix(0, nrow(pairs), nrow(pairs))
    for (move in moves) {
      system[move$cells] <- system[move$cells] - rates[move$link]
    }
    leaving <- -rowSums(system)
    leaving[diag(number)] <- leaving[diag(number)] + exp(-utils::tail(parameters, count))
    diag(system) <- leaving
    times <- matrix(solve(system, rep(1, nrow(pairs)), tol = 0)[number], count)
    projected <- parts$basis %*% (target - times / mean(times[between])) %*% t(parts$basis)
    squares <- parts$scales[1:2]^2 * c(sum(projected[-count, -count]^2),
                                       sum(projected[count, -count]^2))
    sum(squares) / parts$dispersion +
      sum(parts$prior_precision * (parameters - parts$prior_centre)^2)
  }
}

study <- grid_study(4, 5)
fit <- fit_grid(study)
ours <- time_of(fit_grid(study), times = 5)[["cpu"]]
objective <- dense_objective(fit)
# The peer is given the moments, the weights and the priors, and starts from the common rate.
start <- replace(0 * fit$objective$parameters, 1, fit$objective$parameters[1])
theirs <- time_of(found <<- stats::optim(start, objective, method = "BFGS",
                                         control = list(maxit = 1000)))[["cpu"]]
verdict("20 populations, CPU seconds of fit_migration()", ours)
verdict("20 populations, CPU seconds of optim()", theirs)
verdict("20 populations, times quicker than optim()", theirs / ours, at_least = 100)
verdict("our objective less that of optim()", objective(fit$objective$parameters) - found$value,
        at_most = 0.01)

for (shape in list(c(5, 7, 10), c(10, 10, 120))) {
  study <- grid_study(shape[1], shape[2])
  verdict(paste(shape[1] * shape[2], "populations, CPU seconds"), time_of(fit_grid(study))[["cpu"]],
          at_most = shape[3])
}
