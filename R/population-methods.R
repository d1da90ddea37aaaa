#' Results for each population
#'
#' `plot()` draws a forest plot, with the units of each parent together and a line at each level's
#' \eqn{\theta} in the fit. `summary()` has a row for each level: that `theta`, the units' spread
#' `sigma` in logits, and the `lowest` and `highest` unit. `posterior::as_draws()` gives the draws.
#'
#' @param x,object A result of [population_fst()].
#' @param ... Not used.
#' @return A ggplot, a data frame or a `draws_array`.
#' @examples
#' units <- population_fst(gtrunchier, ~ locality / patch, ess = 100, seed = 1)
#' plot(units)
#' summary(units)
#' @export
plot.population_fst <- function(x, ...) {
  check_no_dots(...)
  details <- details_of(x)
  table <- plain_table(x[!is.na(x$mean), ])
  check_has_rows(table)
  table$level <- factor(table$level, details$levels$level)
  table <- table[order(table$level, match(table$parent, unique(table$parent)), -table$mean), ]
  table$row <- factor(seq_len(nrow(table)), rev(seq_len(nrow(table))))
  # The innermost units take their parent's colour, and those parents their own.
  inner <- as.integer(table$level) == nlevels(table$level)
  family <- ifelse(inner, table$parent, table$unit)
  families <- unique(table$parent[inner & !is.na(table$parent)])
  table$family <- factor(match(family, families), seq_along(families))
  lines <- details$levels[details$levels$level %in% table$level, ]
  lines$level <- factor(lines$level, levels(table$level))
  labels <- rlang::set_names(shorten_labels(table$unit, 30), table$row)
  ggplot2::ggplot(table, ggplot2::aes(.data$mean, .data$row, colour = .data$family)) +
    ggplot2::geom_vline(
      ggplot2::aes(xintercept = .data$theta), lines,
      colour = plot_colours[["grey"]], linetype = "dashed"
    ) +
    ggplot2::geom_linerange(ggplot2::aes(xmin = .data$lower, xmax = .data$upper)) +
    ggplot2::geom_point(size = if (nrow(table) > 30) 1.2 else 2) +
    ggplot2::facet_grid(
      rows = "level", scales = "free_y", space = "free_y",
      labeller = ggplot2::as_labeller(function(levels) shorten_labels(levels, 14))
    ) +
    ggplot2::scale_y_discrete(labels = if (nrow(table) <= 120) labels) +
    ggplot2::scale_colour_manual(
      NULL, values = discrete_colours(max(length(families), 1)), breaks = seq_along(families),
      labels = shorten_labels(families), drop = FALSE,
      na.value = plot_colours[[if (length(families)) "grey" else "blue"]],
      guide = if (length(families) %in% 1:15) "legend" else "none"
    ) +
    ggplot2::expand_limits(x = 0) +
    ggplot2::labs(
      x = bquote("Own" ~ theta * .(paste0(", with its ", 100 * details$prob, "% interval"))),
      y = NULL,
      caption = quote("Dashed: the level's" ~ theta ~ "in the fit.")
    ) +
    theme_fstbayes() +
    ggplot2::theme(
      axis.text.y = ggplot2::element_text(size = label_size(nrow(table))),
      strip.text.y = if (nlevels(table$level) > 1) {
        ggplot2::element_text(angle = 0, hjust = 0, size = 9)
      } else {
        ggplot2::element_blank()
      }
    )
}

#' @rdname plot.population_fst
#' @export
summary.population_fst <- function(object, ...) {
  check_no_dots(...)
  levels <- details_of(object)$levels
  extreme <- function(pick) {
    vapply(levels$level, function(level) {
      own <- object$level == level
      object$unit[own][pick(object$mean[own])[1]]
    }, "")
  }
  plain_table(c(levels, list(lowest = extreme(which.min), highest = extreme(which.max))))
}

#' @rdname plot.population_fst
#' @exportS3Method posterior::as_draws
as_draws.population_fst <- function(x, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  posterior::as_draws_array(details_of(x)$posterior$draws)
}

#' @export
print.population_fst <- function(x, digits = 3, ...) {
  start_print(..., digits = digits)
  details <- details_of(x)
  convergence <- convergence_note(details$posterior, details$ess)
  write_wrapped(c(
    sprintf("Each unit's own theta, its drift from its parent, with %s%% intervals",
            100 * details$prob),
    if (!details$posterior$converged) convergence
  ))
  table <- plain_table(x)[c("level", "unit", "parent", "mean", "lower", "upper")]
  table$parent <- if (!all(is.na(table$parent))) replace(table$parent, is.na(table$parent), "")
  figures <- estimate_format(list(mean = stats::median(x$mean, na.rm = TRUE), sd = 0), digits)
  table[c("mean", "lower", "upper")] <- lapply(table[c("mean", "lower", "upper")], figures)
  print_rows(table, 60)
  parents <- stats::na.omit(unique(x$parent[is.na(x$mean)]))
  write_wrapped(c(
    if (anyNA(x$mean)) {
      paste0("NA: the unit is its parent's only part, whose theta holds the drift of both",
             if (length(parents)) paste0(" (", some_names(parents), ")"), ".")
    },
    if (!is.null(details$widening)) {
      sprintf(
        "The spread over loci makes the intervals %.1f times as wide as the plain model's.",
        mean(details$widening)
      )
    },
    quadrature_note(details$posterior),
    if (details$posterior$converged) convergence
  ))
  invisible(x)
}
