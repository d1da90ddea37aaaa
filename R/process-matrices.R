#' Migration matrices of the usual kinds
#'
#' `stepping_stone()` puts populations on a line, a ring, a grid or a torus, where they exchange
#' genes with their nearest neighbours. `island_migration()` is the migration of [island_model()],
#' to use with unequal sizes or to edit.
#'
#' @param populations For `stepping_stone()`, the number of populations on a line, or
#'   `c(rows, columns)` for a grid, which is numbered row by row. For `island_migration()`, the
#'   number in a region: one number, or one for each region.
#' @param m The chance that a gene comes from a neighbour: `m / 2` from each on a line and `m / 4`
#'   on a grid. A population on an edge has fewer neighbours and so fewer immigrants.
#' @param wrap Whether opposite edges meet, which makes a line a ring and a grid a torus.
#' @inheritParams island_model
#' @return A backward migration matrix, for [migration_model()].
#' @examples
#' stepping_stone(4, m = 0.1)
#' stepping_stone(4, m = 0.1, wrap = TRUE)
#' grid <- migration_model(stepping_stone(c(4, 5), m = 0.1), size = 100, mutation = 1e-5)
#' plot(stationary_moments(grid))
#' island_migration(regions = 2, populations = 2, m_within = 0.04, m_among = 0.01)
#' @export
stepping_stone <- function(populations, m, wrap = FALSE) {
  call <- environment()
  check_supplied(c("populations", "m"), call)
  if (!is.numeric(populations) || !length(populations) %in% 1:2) {
    abort_argument(populations, "one number, or `c(rows, columns)`", "populations", call)
  }
  lapply(populations, check_number, min = 1, whole = TRUE, arg = "populations", call = call)
  check_number(m, 0, 1)
  check_flag(wrap)
  check_population_count(prod(populations), max_matrix_populations, "a matrix of pairs", call)
  sides <- rev(populations[populations > 1])
  migration <- neighbour_steps(sides, m, wrap)
  labels <- paste0("P", seq_len(nrow(migration)))
  dimnames(migration) <- list(labels, labels)
  migration
}

# A walk on a lattice with the given sides, the first of which is numbered fastest. A step beyond
# an edge is not taken.
neighbour_steps <- function(sides, rate, wrap) {
  cells <- seq_len(prod(sides))
  steps <- diag(1 - if (length(sides)) rate else 0, length(cells))
  for (axis in seq_along(sides)) {
    stride <- prod(sides[seq_len(axis - 1)])
    place <- (cells - 1) %/% stride %% sides[axis]
    for (moved in list(place - 1, place + 1)) {
      moved <- if (wrap) moved %% sides[axis] else pmin(pmax(moved, 0), sides[axis] - 1)
      links <- cbind(cells, cells + stride * (moved - place))
      steps[links] <- steps[links] + rate / (2 * length(sides))
    }
  }
  steps
}

#' @rdname stepping_stone
#' @export
island_migration <- function(regions, populations, m_within, m_among) {
  call <- environment()
  check_supplied(c("regions", "populations"), call)
  island_matrix(as_islands(regions, populations, m_within, m_among, call), call)
}

island_matrix <- function(islands, call) {
  island_pairs(islands, list(
    pmax(0, 1 - islands$m_within * (islands$populations > 1) - islands$m_among),
    islands$m_within / (islands$populations - 1),
    islands$m_among / (count_islands(islands) - islands$populations)
  ), call)
}

#' Mutation matrices of the usual kinds
#'
#' Under `k_allele_mutation()` a mutant is any of the other alleles with equal chance. Under
#' `stepwise_mutation()`, the usual model of microsatellites, it is one step longer or shorter with
#' equal chance; the shortest and longest alleles can step only inwards, at half the rate.
#'
#' @param alleles The number of alleles, from 2 to 500.
#' @param rate The chance that a gene copy mutates in one generation.
#' @return A mutation matrix, for [island_model()] or [migration_model()].
#' @examples
#' k_allele_mutation(4, 3e-3)
#' stepwise_mutation(4, 1e-3)
#' @export
k_allele_mutation <- function(alleles, rate) {
  check_mutation_scheme(alleles, rate, environment())
  mutation <- matrix(rate / (alleles - 1), alleles, alleles)
  diag(mutation) <- 1 - rate
  as_transitions(mutation, "mutation", environment())
}

#' @rdname k_allele_mutation
#' @export
stepwise_mutation <- function(alleles, rate) {
  check_mutation_scheme(alleles, rate, environment())
  as_transitions(neighbour_steps(alleles, rate, wrap = FALSE), "mutation", environment())
}

check_mutation_scheme <- function(alleles, rate, call) {
  check_supplied(c("alleles", "rate"), call)
  check_number(alleles, 2, max_model_alleles, whole = TRUE, call = call)
  check_number(rate, 0, 1, call = call)
}

island_strata <- function(islands, call) {
  populations <- count_islands(islands)
  check_population_count(populations, 1e5, "listing or simulating a model", call)
  if (islands$regions %in% c(1, populations)) {
    return(plain_table(list(population = paste0("P", seq_len(populations)))))
  }
  region <- paste0("R", island_regions(islands))
  plain_table(list(region = region, population = paste0(region, "P", data.table::rowid(region))))
}

count_islands <- function(islands) {
  round(islands$regions * mean(islands$populations))
}

# Each population's region.
island_regions <- function(islands) {
  rep(seq_len(islands$regions), rep_len(islands$populations, islands$regions))
}

# The matrix over an island model's pairs of populations, from its `values` for a population with
# itself, with another of its region and with one of another region. Each may be one value for every
# row, or one for the rows of each region.
island_pairs <- function(islands, values, call) {
  populations <- count_islands(islands)
  check_population_count(populations, max_matrix_populations, "a matrix of pairs", call)
  labels <- island_strata(islands, call)$population
  region <- island_regions(islands)
  values <- lapply(values, function(value) rep_len(value, islands$regions)[region])
  pairs <- matrix(values[[3]], populations, populations, dimnames = list(labels, labels))
  for (members in split(seq_len(populations), region)) {
    pairs[members, members] <- values[[2]][members]
  }
  diag(pairs) <- values[[1]]
  pairs
}
