# The class `process_model` is a plain list:
#
# format      1L
# islands     NULL, or a list of `regions`, `populations`, `m_within` and `m_among`
# migration   NULL for an island model, or else the backward migration matrix
# strata      NULL for an island model, or else a data frame of `population` and perhaps `region`
# size        individuals in each population; one number for an island model
# ploidy      gene copies in an individual
# mutation, alleles, mean   the mutation matrix, its labels and its stationary frequencies
# reversible  whether mutation is reversible, which the closed forms need

#' A hierarchical island model of migration, mutation and drift
#'
#' Describes `regions` regions of populations that are all of one size. In each
#' generation a gene copy comes from its own population, from another of its region (each equally
#' likely) or from another region; it may then mutate; and each population is a multinomial sample
#' of such copies. Generations do not overlap, mating is random and there is no selection.
#'
#' With `populations = 1` or `regions = 1` this is the finite island model. Equal regions have
#' closed forms, and may be of any number. Unequal ones make a [migration_model()], of up to 5,000
#' populations, in which a population that is alone in its region has only `m_among`.
#'
#' @param regions The number of regions.
#' @param populations The number of populations in a region: one number, or one for each region.
#' @param size The number of individuals in each population. An effective size need not be whole,
#'   except for simulation.
#' @param m_within The chance that a gene comes from another population of its region. It must be
#'   0, or left out, where every region has one population.
#' @param m_among The chance that a gene comes from another region. It must be 0, or left out,
#'   where there is one region.
#' @param mutation One rate, for two alleles that mutate into each other equally often; or the two
#'   rates `c(v12, v21)`; or a matrix whose entry in row r and column s is the chance that allele r
#'   becomes s, such as [stepwise_mutation()] makes. Its rows sum to 1, its row names label the
#'   alleles, and it may have up to 500.
#' @param ploidy Gene copies in an individual: 2 for diploids, 1 for haploids.
#' @return A `process_model`, for [stationary_moments()], [simulate()][simulate.process_model],
#'   [simulate_trajectories()] and [simulate_theta()]. `summary()` and `as.data.frame()` give a row
#'   for each population, and `plot()` shows the migration rates.
#' @references Song S, Dey DK, Holsinger KE (2006) Differentiation among populations with
#'   migration, mutation, and drift: implications for genetic inference. *Evolution* 60: 1-12.
#' @seealso [migration_model()] for any other pattern, [island_sweep()] for many models at once.
#' @examples
#' model <- island_model(
#'   regions = 5, populations = 5, size = 50, m_within = 0.04, m_among = 0.01, mutation = 0.005
#' )
#' model
#' stationary_moments(model)
#' stationary_moments(island_model(3, c(2, 5, 12), 50, 0.04, 0.01, mutation = 0.005))
#' @export
island_model <- function(regions, populations, size, m_within, m_among, mutation, ploidy = 2) {
  call <- environment()
  check_supplied(c("regions", "populations", "size", "mutation"), call)
  islands <- as_islands(regions, populations, m_within, m_among, call)
  if (is.numeric(size) && length(size) > 1) {
    abort_fstbayes(c(
      "{.arg size} must be one number: the islands are all of one size.",
      i = "For unequal sizes, give {.fn island_migration} to {.fn migration_model}."
    ))
  }
  check_number(size)
  if (length(islands$populations) > 1) {
    migration <- island_matrix(islands, call)
    return(new_process_model(NULL, migration, island_strata(islands, call),
                             rep(unname(size), nrow(migration)), ploidy, mutation, call))
  }
  new_process_model(islands, NULL, NULL, unname(size), ploidy, mutation, call)
}

#' A model with any migration, mutation and population sizes
#'
#' In each generation a gene copy of population i picks its parent from population j with chance
#' `migration[i, j]`, and may then mutate. Each population is a multinomial sample of such copies.
#' Generations do not overlap, mating is random and there is no selection.
#'
#' @param migration The *backward* migration matrix, of up to 5,000 populations: row i says where
#'   the genes of population i come from, and sums to 1. Its row names label the populations.
#'   [stepping_stone()] and [island_migration()] make the usual ones.
#' @param size The number of individuals: one number, or one for each population, matched by name
#'   if it has names. An effective size need not be whole, except for simulation.
#' @param regions Optionally, each population's region. It does not affect the process. It gives
#'   simulated data their outer level, and [stationary_moments()] its statistics by level.
#' @inheritParams island_model
#' @inherit island_model return references
#' @examples
#' # A river: genes move mostly downstream, into ever larger populations.
#' river <- rbind(
#'   spring = c(0.99, 0.01, 0.00),
#'   middle = c(0.05, 0.94, 0.01),
#'   mouth  = c(0.00, 0.05, 0.95)
#' )
#' model <- migration_model(river, size = c(50, 200, 800), mutation = stepwise_mutation(10, 5e-4))
#' as.data.frame(stationary_moments(model), by = "population")
#' @export
migration_model <- function(migration, size, mutation, ploidy = 2, regions = NULL) {
  call <- environment()
  check_supplied(c("migration", "size", "mutation"), call)
  named_by <- if (length(size) > 1) names(size)
  migration <- as_transitions(migration, "migration", call, named_by)
  labels <- rownames(migration)
  strata <- list(population = labels)
  if (!is.null(regions)) {
    regions <- as_labels(per_population(regions, labels, "regions", call))
    check_each(regions, !is.na(regions), "a label for each population", "regions", labels, call)
    strata <- c(list(region = regions), strata)
  }
  size <- per_population(size, labels, "size", call)
  new_process_model(NULL, migration, plain_table(strata), size, ploidy, mutation, call)
}

new_process_model <- function(islands, migration, strata, size, ploidy, mutation, call) {
  check_sizes(size, ploidy, strata$population, call)
  mutation <- as_mutation(mutation, call)
  model <- list(
    format = 1L, islands = islands, migration = migration, strata = strata,
    size = as.double(size), ploidy = as.integer(ploidy),
    mutation = mutation, alleles = rownames(mutation)
  )
  model <- c(model, from_rust(rs_mutation(model), call))
  names(model$mean) <- model$alleles
  structure(model, class = "process_model")
}

check_process_model <- function(model, call = caller_env()) {
  check_class(model, "process_model", "island_model()` or `migration_model", "model", call)
}

count_populations <- function(model) {
  nrow(model$strata) %||% count_islands(model$islands)
}

# An island model's labels are made on demand, since its moments need none.
model_strata <- function(model, call) {
  model$strata %||% island_strata(model$islands, call)
}

# The same process, with its migration written out.
as_matrix_model <- function(model, call) {
  if (!is.null(model$islands)) {
    model$migration <- island_matrix(model$islands, call)
    model$strata <- model_strata(model, call)
    model$size <- rep(model$size, nrow(model$strata))
    model["islands"] <- list(NULL)
  }
  model
}

format_rates <- function(rates, digits) {
  paste(unique(vapply(range(rates), format, "", digits = digits)), collapse = " to ")
}

# The chance of leaving each row's state, summed so that tiny rates keep their digits.
leaving_rates <- function(transitions) {
  diag(transitions) <- 0
  unname(rowSums(transitions))
}

describe_model <- function(model) {
  islands <- model$islands
  populations <- with_noun(count_populations(model), "population")
  if (!is.null(islands)) {
    paste0("Island model: ", with_noun(islands$regions, "region"), " of ",
           with_noun(islands$populations, "population"))
  } else if (ncol(model$strata) > 1) {
    regions <- with_noun(length(unique(model$strata$region)), "region")
    paste("Migration model:", populations, "in", regions)
  } else {
    paste("Migration model:", populations)
  }
}

#' @export
print.process_model <- function(x, ..., digits = 3) {
  start_print(..., digits = digits)
  rates <- function(values) format_rates(values, digits)
  islands <- x$islands
  kind <- if (x$ploidy <= 2) c("haploid", "diploid")[x$ploidy] else paste0(x$ploidy, "-ploid")
  migration <- if (is.null(islands)) {
    paste(rates(leaving_rates(x$migration)), "of a population's genes are immigrants")
  } else {
    paste(rates(islands$m_within), "within regions,", rates(islands$m_among), "among")
  }
  writeLines(c(
    describe_model(x),
    paste("  Size:     ", format_span(x$size), kind, "individuals"),
    paste("  Migration:", migration),
    paste0("  Mutation:  ", length(x$alleles), " alleles, at a rate of ",
           rates(leaving_rates(x$mutation)))
  ))
  invisible(x)
}

#' @export
as.data.frame.process_model <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  check_table_dots(...)
  table <- model_strata(x, environment())
  table$size <- x$size
  table$immigration <- if (is.null(x$islands)) {
    leaving_rates(x$migration)
  } else {
    x$islands$m_within + x$islands$m_among
  }
  table$migrants <- table$size * table$immigration
  table
}

#' @export
summary.process_model <- function(object, ...) {
  check_no_dots(...)
  as.data.frame(object)
}

#' @export
plot.process_model <- function(x, ...) {
  check_no_dots(...)
  rates <- as_matrix_model(x, environment())$migration
  diag(rates) <- NA
  plot_pairs(rates, "Migration\nrate") +
    ggplot2::labs(x = "Source", y = "Recipient", caption = describe_model(x))
}
