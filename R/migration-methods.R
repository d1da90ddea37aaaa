# The tables, the printed form and the warnings of a `migration_fit`.

barrier_level <- 0.95
misfit_level <- 0.01

# The `mean`, `lower` and `upper` of a fit's quantities, and the probability of being `above_one`.
summarise_logs <- function(logs, fit, prob = fit$prob) {
  from_rust(rs_summarise_logs(logs, list(freedom = fit$freedom, prob = prob)))
}

times_estimates <- function(logs, factor) {
  logs$centre <- logs$centre + log(factor)
  logs
}

#' The estimates of a fit of migration
#'
#' @param object,x A result of [fit_migration()].
#' @param by What a row is:
#' * `"link"`: a link and a direction. The estimate is \eqn{Nm}, the migrants that `to` receives
#'   from `from` in a generation. `barrier` is the probability that the link is one, or `NA` if the
#'   model gives it no rate of its own. The directional model adds `direction`, the probability that
#'   the rate \eqn{m} is higher this way than back. Islands have a row for each ordered pair.
#' * `"population"`: its size over the geometric mean of all sizes.
#' * `"model"`: `Nm` on a typical link (the geometric mean), or for islands `Nm[<level>]`, which a
#'   population receives from all that differ from it at that level. For microsatellites `theta` is
#'   \eqn{4Nv} of a diploid population of the mean size, where \eqn{v} is the mutation rate.
#' * `"pair"`: Hudson's \eqn{F_{ST}}{F_ST} of two populations, `observed` and `expected`.
#' @param prob The probability that each equal-tailed interval holds. The default is the fit's.
#' @param row.names,optional,... Not used.
#' @return A data frame. Estimates have a posterior `mean`, `lower` and `upper`.
#' @examples
#' truth <- island_model(3, 3, 100, m_within = 0.04, m_among = 0.01, stepwise_mutation(30, 1e-3))
#' fit <- fit_migration(simulate(truth, nsim = 30, seed = 1), ~ region / population)
#' summary(fit, by = "model")
#' head(summary(fit))
#' @export
summary.migration_fit <- function(object, by = c("link", "population", "model", "pair"),
                                  prob = object$prob, ...) {
  check_no_dots(...)
  check_prob(prob)
  estimates <- function(logs) summarise_logs(logs, object, prob)[c("mean", "lower", "upper")]
  plain_table(switch(match_choice(by, c("link", "population", "model", "pair")),
    link = c(
      lapply(object$flows[c("from", "to")], function(end) object$populations[end]),
      estimates(object$flows), link_probabilities(object)
    ),
    population = c(list(population = object$populations), estimates(object$sizes)),
    model = {
      level <- object$common$level
      variable <- ifelse(is.na(level), "Nm", paste0("Nm[", level, "]"))
      theta <- times_estimates(object$mutations, 2)
      c(list(variable = c(variable, rep("theta", nrow(theta)))),
        Map(c, estimates(object$common), estimates(theta)))
    },
    pair = {
      cells <- which(lower.tri(object$observed), arr.ind = TRUE)
      hudson <- function(differing) {
        1 - (diag(differing)[cells[, 1]] + diag(differing)[cells[, 2]]) / (2 * differing[cells])
      }
      list(
        first = object$populations[cells[, 2]], second = object$populations[cells[, 1]],
        observed = unname(hudson(object$observed)), expected = unname(hudson(object$expected))
      )
    }
  ))
}

link_probabilities <- function(fit) {
  barriers <- if (length(fit$barriers) > 1) fit$barriers else NA_real_
  columns <- list(barrier = rep(barriers, each = 2, length.out = nrow(fit$flows)))
  if (fit$model == "directional") {
    forward <- summarise_logs(fit$directions, fit)$above_one
    columns$direction <- c(rbind(forward, 1 - forward))
  }
  columns
}

#' @rdname summary.migration_fit
#' @export
as.data.frame.migration_fit <- function(x, row.names = NULL, optional = FALSE, ..., # nolint
                                        by = "link", prob = x$prob) {
  check_table_dots(...)
  summary(x, by, prob)
}

# The rows of the flows whose rate is surely above that of the opposite one.
clear_directions <- function(fit) {
  which(link_probabilities(fit)$direction > (1 + fit$prob) / 2)
}

describe_migration_fit <- function(fit) {
  links <- with_noun(nrow(fit$flows) / 2, "link")
  paste0("Migration among ", length(fit$populations), " populations: ", switch(fit$model,
    islands = "islands of equal size",
    stepping_stone = paste("one rate for", links),
    links = paste0(links, ", each with its own rate"),
    directional = paste0(links, ", each with a rate for either direction")
  ))
}

#' @export
print.migration_fit <- function(x, ..., digits = 3) {
  start_print(..., digits = digits)
  markers <- c(
    infinite_sites = "taken as SNPs", stepwise = "with stepwise mutation",
    infinite_alleles = "with infinite alleles"
  )
  writeLines(c(
    describe_migration_fit(x), paste0(with_noun(x$loci, "locus"), ", ", markers[x$mutation]),
    "", paste0("Nm, the migrants that a population receives in a generation (", 100 * x$prob,
               "% intervals):")
  ))
  common <- summary(x, "model")[seq_len(nrow(x$common)), ]
  source <- if (x$model == "islands") level_sources(x$common$level) else "a typical neighbour"
  writeLines(paste0("  from ", format(paste0(source, ":")), " ",
                    format_estimates(common, digits)))
  if (length(x$barriers)) {
    print_links(x, digits)
  }
  cat("\n")
  write_wrapped(c(
    describe_barriers(x, digits), describe_directions(x), describe_migration_check(x),
    if (is_misfit(x)) "No equilibrium of this model fits the data, so read Nm as a description.",
    if (!x$converged) "The search did not converge."
  ))
  invisible(x)
}

# Where there are many links, those likeliest to be barriers.
print_links <- function(fit, digits, most = 12) {
  flows <- summary(fit)
  shown <- 2 * sort(utils::head(order(-fit$barriers), most))
  table <- list(
    A = flows$to[shown], B = flows$from[shown],
    "A -> B" = format_estimates(flows[shown - 1, ], digits),
    "B -> A" = format_estimates(flows[shown, ], digits),
    barrier = format(round(flows$barrier[shown], 2), nsmall = 2)
  )
  cat("\n")
  print(plain_table(table), row.names = FALSE, print.gap = 2)
  if (length(fit$barriers) > most) {
    cat("... and", length(fit$barriers) - most, "more links, less likely to be barriers;",
        "summary() has them all.\n")
  }
}

describe_barriers <- function(fit, digits) {
  if (!length(fit$barriers)) {
    return(NULL)
  }
  flows <- summary(fit)[c(TRUE, FALSE), ]
  barriers <- paste(flows$from, "-", flows$to)[which(flows$barrier >= barrier_level)]
  sizes <- format_figure(range(summary(fit, "population")$mean), digits)
  c(
    paste0("Barriers (under half the others' migration, with probability ", format(barrier_level),
           "): ", if (length(barriers)) some_names(barriers) else "none", "."),
    paste0("Relative sizes: ", sizes[1], " to ", sizes[2], ".")
  )
}

describe_directions <- function(fit) {
  if (fit$model != "directional") {
    return(NULL)
  }
  flows <- summary(fit)[clear_directions(fit), ]
  unclear <- nrow(fit$directions) - nrow(flows)
  paste(c(
    if (nrow(flows)) {
      paste0("The rate is higher than the reverse from ",
             some_names(paste(flows$from, "to", flows$to)), ".")
    },
    if (unclear) {
      paste("On", unclear, "of", with_noun(nrow(fit$directions), "link"), "direction cannot be",
            "told from size: equal rates between populations of unequal size would do as well.")
    }
  ), collapse = " ")
}

describe_migration_check <- function(fit) {
  if (is.na(fit$check$p_value)) {
    return("Check of fit: none is possible, since the model has a parameter for every moment.")
  }
  paste0(
    "Check of fit: the squared residuals are ", format_figure(fit$check$ratio), " times what the ",
    "scatter among loci explains (", format_p_value(fit$check$p_value), ")."
  )
}

is_misfit <- function(fit) {
  isTRUE(fit$check$p_value < misfit_level)
}

warn_of_migration_fit <- function(fit) {
  if (!fit$converged) {
    warn_fstbayes(c(
      "The search for the best rates did not converge.",
      i = "A model with fewer parameters may be better determined."
    ), "convergence")
  }
  if (is_misfit(fit)) {
    warn_fstbayes(c(
      "No equilibrium of the {.val {fit$model}} model describes these data.",
      x = "The squared residuals are {format_figure(fit$check$ratio)} times what the scatter among
           loci explains ({format_p_value(fit$check$p_value)}).",
      i = "The populations may have split or expanded recently, the model may lack a link or a
           rate, or the loci may be linked in ways that {.arg blocks} should state.",
      i = "Read Nm as a description, and see {.code plot(fit, \"check\")}."
    ), "misfit")
  }
}
