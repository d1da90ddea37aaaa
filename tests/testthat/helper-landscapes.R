# Landscapes for the scan. The validation and benchmark scripts use these too.

# Each landscape gives `counts` (loci by populations, of one allele in
# `copies` gene copies), which loci are `selected`, and the `environment` that selects them.
# With `selected = 0` every locus is neutral. Loci under 5% are removed.
landscape <- function(name, loci = 4000, selected = 80, copies = 40) {
  is_selected <- seq_len(loci) <= selected
  root <- function(units) matrix(runif(loci, 0.1, 0.9), loci, units)
  inside <- function(p) pmin(pmax(p, 1e-9), 1 - 1e-9)
  drift <- function(p, theta) {
    p[] <- rbeta(length(p), (1 / theta - 1) * inside(p), (1 / theta - 1) * (1 - inside(p)))
    p
  }
  shift <- function(p, by) plogis(qlogis(inside(p)) + outer(is_selected * by, environment))
  # 20 populations of 200 diploids in a line, with 10% of genes from each neighbour.
  coast <- function(strength) {
    migration <- 0.1 * (abs(outer(1:20, 1:20, "-")) == 1)
    diag(migration) <- 1 - rowSums(migration)
    advantage <- outer(is_selected * strength, environment)
    p <- root(20)
    for (generation in 1:300) {
      p <- p %*% migration
      p[] <- rbinom(length(p), 400, pmin(pmax(p + advantage * p * (1 - p), 0), 1)) / 400
    }
    p
  }
  expansion <- function() {
    p <- root(16)
    for (step in 2:16) p[, step] <- drift(p[, step - 1], 0.03)
    p
  }
  environment <- switch(name,
    coast_gradient = seq(-1, 1, length.out = 20),
    coast_patchy = sample(rep(c(-1, 1), 10)),
    sample(rep(c(-1, 1), 8))
  )
  p <- switch(name,
    coast_gradient = coast(0.015),
    coast_patchy = coast(0.08),
    expansion = shift(expansion(), 0.7),
    refugia = shift(drift(drift(root(2), 0.1)[, rep(1:2, each = 8)], 0.01), 0.6),
    islands = shift(drift(root(16), 0.03), 0.7)
  )
  counts <- matrix(rbinom(length(p), copies, p), loci)
  common <- abs(rowMeans(counts) / copies - 0.5) <= 0.45
  list(counts = counts[common, ], copies = copies, selected = is_selected[common],
       environment = environment)
}

# The selected loci that the better of two cut-offs finds with at most 10% false: one on F_ST,
# and one on the Mahalanobis distance under the neutral loci's covariance. Both know the truth.
best_cut_off <- function(data) {
  p <- data$counts / data$copies
  z <- (p - rowMeans(p)) / sqrt(rowMeans(p) * (1 - rowMeans(p)))
  neutral <- crossprod(z[!data$selected, -1]) / sum(!data$selected)
  found <- function(score) {
    true <- data$selected[order(-score)]
    max(0, cumsum(true)[cumsum(!true) <= 0.1 * seq_along(true)])
  }
  max(found(rowSums(z^2)), found(mahalanobis(z[, -1], FALSE, neutral)))
}

# Neutral landscapes of 25 populations: a grid, and a cline of admixture between two sources.
neutral_landscape <- function(name, loci = 4000, copies = 40) {
  drift <- function(p, theta) {
    p <- pmin(pmax(p, 1e-9), 1 - 1e-9)
    array(rbeta(length(p), (1 / theta - 1) * p, (1 / theta - 1) * (1 - p)), dim(p))
  }
  p <- matrix(runif(loci, 0.1, 0.9), loci, 25)
  if (name == "grid") {
    environment <- rep(1:5, 5)
    migration <- 0.03 * (as.matrix(dist(expand.grid(1:5, 1:5))) == 1)
    diag(migration) <- 1 - rowSums(migration)
    for (generation in 1:100) p[] <- rbinom(length(p), 200, pmin(p %*% migration, 1)) / 200
  } else {
    environment <- plogis(seq(-4, 4, length.out = 25))
    p <- drift(drift(p[, 1:2], 0.2) %*% rbind(environment, 1 - environment), 0.01)
  }
  counts <- matrix(rbinom(length(p), copies, p), loci)
  common <- abs(rowMeans(counts) / copies - 0.5) <= 0.45
  list(counts = counts[common, ], copies = copies, selected = logical(sum(common)),
       environment = environment)
}

# A landscape's populations as counts of one level, or in so many regions. `copies` may be a matrix.
landscape_counts <- function(data, regions = 1) {
  copies <- array(data$copies, dim(data$counts))
  sample_of <- function(at) cbind(copies[, at] - data$counts[, at], data$counts[, at])
  counts_of(lapply(seq_len(ncol(copies)), sample_of), regions)
}

placed_counts <- function(data, chromosome, position) {
  counts <- landscape_counts(data)
  counts$loci$chromosome <- as.character(chromosome)
  counts$loci$position <- as.double(position)
  counts
}

# Each locus becomes a contig of so many identical SNPs.
repeated_counts <- function(data, copies) {
  contig <- rep(seq_len(nrow(data$counts)), each = copies)
  data$counts <- data$counts[contig, ]
  placed_counts(data, contig, rep_len(100 * seq_len(copies), length(contig)))
}

landscape_sites <- function(...) {
  sites <- data.frame(...)
  data.frame(population = paste0("p", seq_len(nrow(sites))), sites)
}
