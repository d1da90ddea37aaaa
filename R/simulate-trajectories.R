max_trajectory_values <- 2e8

#' Simulate allele frequencies over time
#'
#' Follows whole populations forward, with a multinomial draw for each in every generation. Spells
#' in which every population is fixed are crossed in one step, with their exact length.
#'
#' @param model A model from [island_model()] or [migration_model()].
#' @param generations How many generations to follow.
#' @param nsim The number of independent loci.
#' @param start The frequencies in generation 0. The default draws each locus from the stationary
#'   state. Otherwise it is a matrix of populations by alleles; or a vector of the alleles'
#'   frequencies, which sum to 1, for all populations; or, with two alleles, the first allele's one
#'   frequency in all populations, or a one-column matrix of its frequency in each.
#' @param every Record one generation in this many. The first and the last are always recorded.
#' @inheritParams shared_arguments
#' @return A list of `frequencies`, an array of populations by alleles by recorded generations by
#'   loci (up to 200 million values), and the recorded `generation`s. `as.data.frame()` gives the
#'   long form. `summary()` gives for each generation the mean `heterozygosity` within populations,
#'   the share of loci that are `polymorphic`, and `theta_II` as a ratio of sums over loci.
#' @inherit island_model references
#' @examples
#' model <- island_model(2, 3, size = 50, m_within = 0.05, m_among = 0.002, mutation = 1e-4)
#' paths <- simulate_trajectories(model, generations = 300, nsim = 4, start = 0.5, seed = 1)
#' plot(paths)
#' tail(summary(paths))
#' @export
simulate_trajectories <- function(model, generations, nsim = 1, start = NULL, every = 1,
                                  seed = NULL, threads = NULL) {
  call <- environment()
  check_process_model(model)
  check_supplied("generations", call)
  check_number(generations, 0, 1e15, whole = TRUE)
  check_number(nsim, 1, whole = TRUE)
  check_number(every, 1, whole = TRUE)
  populations <- simulated_strata(model, call)$population
  shape <- c(length(populations), length(model$alleles), ceiling(generations / every) + 1, nsim)
  if (prod(shape) > max_trajectory_values) {
    abort_fstbayes(c(
      "At most {format_count(max_trajectory_values)} frequencies can be recorded, not
       {format_count(prod(shape))}.",
      i = "Raise {.arg every} to record fewer generations."
    ), "limit")
  }
  times <- pmin((seq_len(shape[3]) - 1) * every, generations)
  frequencies <- await_job(rs_trajectories(list(
    model = model, loci = nsim, times = times,
    start = if (!is.null(start)) as_start(start, populations, model$alleles, call),
    seed = resolve_seed(seed), threads = resolve_threads(threads)
  )), "Simulating generations")
  dim(frequencies) <- shape
  dimnames(frequencies) <- list(
    population = populations, allele = model$alleles, generation = NULL,
    locus = paste0("L", seq_len(nsim))
  )
  structure(list(format = 1L, frequencies = frequencies, generation = times, model = model),
            class = "allele_trajectories")
}

# The starting frequencies as a matrix of populations by alleles.
as_start <- function(start, populations, alleles, call) {
  if (is.numeric(start) && length(dim(start)) < 2) {
    start <- matrix(start, length(populations), length(start), byrow = TRUE,
                    dimnames = list(NULL, if (length(start) > 1) names(start)))
  }
  start <- as_numeric_matrix(start, "start", call)
  if (ncol(start) == 1 && length(alleles) == 2) {
    start <- matrix(c(start, 1 - start), ncol = 2, dimnames = list(rownames(start), NULL))
  }
  if (!identical(dim(start), c(length(populations), length(alleles)))) {
    abort_fstbayes(c(
      "{.arg start} must give {length(alleles)} alleles in {length(populations)} population{?s}.",
      x = "It gives {ncol(start)} in {nrow(start)}.",
      i = "A vector runs over alleles. For a frequency in each population, give a matrix."
    ), call = call)
  }
  rows <- match_labels(rownames(start) %||% populations, populations, "population", "start", call)
  columns <- match_labels(colnames(start) %||% alleles, alleles, "allele", "start", call)
  start <- matrix(start[rows, columns], length(rows), dimnames = list(populations, alleles))
  start <- check_distributions(start, "start", "A row is a population's allele frequencies.", call)
  start / rowSums(start)
}

#' @export
print.allele_trajectories <- function(x, ..., digits = 3) {
  start_print(..., digits = digits)
  shape <- dim(x$frequencies)
  writeLines(c(
    describe_model(x$model),
    paste0("Frequencies at ", with_noun(shape[4], "locus"), " over ",
           with_noun(max(x$generation), "generation"), " (", format_count(shape[3]), " recorded)"),
    ""
  ))
  shown <- unique(round(seq(1, shape[3], length.out = 5)))
  table <- summarise_generations(x$frequencies[, , shown, , drop = FALSE], x$generation[shown])
  print(table, digits = digits, row.names = FALSE)
  invisible(x)
}

#' @export
summary.allele_trajectories <- function(object, ...) {
  check_no_dots(...)
  summarise_generations(object$frequencies, object$generation)
}

summarise_generations <- function(frequencies, generation) {
  pooled <- colMeans(frequencies)
  total <- colSums(pooled * (1 - pooled))
  within <- rowMeans(colSums(colMeans(frequencies * (1 - frequencies))))
  plain_table(list(
    generation = generation,
    heterozygosity = within,
    polymorphic = rowMeans(total > 0),
    theta_II = ifelse(rowMeans(total) > 0, pmax(0, 1 - within / rowMeans(total)), NA_real_)
  ))
}

#' @export
as.data.frame.allele_trajectories <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  check_table_dots(...)
  labels <- dimnames(x$frequencies)
  index <- function(margin) c(slice.index(x$frequencies, margin))
  plain_table(c(
    list(locus = labels$locus[index(4)], generation = x$generation[index(3)]),
    take_rows(model_strata(x$model, environment()), index(1)),
    list(allele = labels$allele[index(2)], frequency = c(x$frequencies))
  ))
}

#' @rdname simulate_trajectories
#' @param x A result of `simulate_trajectories()`.
#' @param allele The allele to draw, by name or number. The default is the one that is commonest in
#'   the loci drawn, or the first of two.
#' @param loci The numbers of the loci to draw, each in a panel. The default is the first six.
#' @param ... Not used.
#' @export
plot.allele_trajectories <- function(x, allele = NULL, loci = NULL, ...) {
  check_no_dots(...)
  call <- environment()
  count <- dim(x$frequencies)[4]
  loci <- loci %||% seq_len(min(count, 6))
  check_numeric(loci, "loci", call)
  lapply(loci, check_number, 1, count, whole = TRUE, arg = "loci", call = call)
  x$frequencies <- x$frequencies[, , , unique(loci), drop = FALSE]
  alleles <- x$model$alleles
  allele <- allele %||% if (length(alleles) == 2) 1 else which.max(apply(x$frequencies, 2, sum))
  allele <- if (is.numeric(allele)) {
    alleles[check_number(allele, 1, length(alleles), whole = TRUE)]
  } else {
    match_choice(allele, alleles)
  }
  x$frequencies <- x$frequencies[, allele, , , drop = FALSE]

  paths <- as.data.frame(x)
  level <- names(model_strata(x$model, call))[1]
  paths$unit <- factor(paths[[level]], unique(paths[[level]]))
  paths$locus <- factor(paths$locus, unique(paths$locus))
  lines <- ggplot2::aes(.data$generation, .data$frequency, group = .data$population,
                        colour = .data$unit)
  ggplot2::ggplot(paths, lines) +
    ggplot2::geom_line(linewidth = 0.35, alpha = 0.8, show.legend = nlevels(paths$unit) <= 12) +
    ggplot2::facet_wrap("locus") +
    ggplot2::scale_colour_manual(
      NULL, values = discrete_colours(nlevels(paths$unit)), labels = shorten_labels
    ) +
    ggplot2::coord_cartesian(ylim = 0:1) +
    ggplot2::labs(caption = describe_model(x$model), x = "Generation",
                  y = paste("Frequency of allele", allele)) +
    theme_fstbayes()
}
