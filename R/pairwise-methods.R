#' Results for pairs of populations
#'
#' `plot()` draws a heat map, in which units of one outermost level stay together and similar ones
#' are neighbours. Up to 20 units get their values. The colours follow the values' ranks as much as
#' their sizes, so that an outgroup does not wash out the rest.
#'
#' `as.matrix()` and `as.dist()` give the values, negative ones included, to trees, ordinations and
#' Mantel tests. `summary()` gives each unit's mean over its pairs, and its nearest and farthest
#' partner.
#'
#' @param x,m,object A result of [pairwise_fst()].
#' @param value The column to use: `"estimate"`, `"lower"`, `"upper"`, `"sd"`, `"p_value"` or
#'   `"q_value"`.
#' @param fdr Pairs whose q-value is above this are marked as not significant.
#' @param diag,upper As in [stats::as.dist()].
#' @param ... Not used.
#' @return A ggplot, a symmetric matrix named by unit, a `dist` object, or a data frame.
#' @examples
#' pairs <- pairwise_fst(hgdp, ~ region / population)
#' plot(pairs)
#' plot(hclust(as.dist(pairs), "average"))
#' head(summary(pairs))
#' @export
plot.pairwise_fst <- function(x, value = "estimate", ..., fdr = 0.05) {
  check_has_rows(x)
  check_number(fdr, 0, 1)
  values <- as.matrix(x, value, ...)
  details <- details_of(x)
  group <- details$outermost[match(rownames(values), details$units)] %||% integer(nrow(values))
  distances <- as.matrix(x)
  distances[is.na(distances)] <- max(distances, na.rm = TRUE)
  shown <- similarity_order(distances, match(group, unique(group)))
  alike <- if (!is.null(x[["q_value"]])) as.matrix(x, "q_value")[shown, shown] > fdr
  symbol <- switch(pair_statistic(x), jost_d = quote(D), gst_hedrick = quote(G * "''"[ST]),
                   quote(F[ST]))
  diag(values) <- NA
  pair_heat_map(
    values[shown, shown], alike, group[shown], if (value == "estimate") symbol else value, fdr
  )
}

pair_values <- c("estimate", "lower", "upper", "sd", "p_value", "q_value")

pair_statistic <- function(pairs) {
  details_of(pairs)$statistic %||% "hudson"
}

#' @rdname plot.pairwise_fst
#' @export
as.matrix.pairwise_fst <- function(x, value = "estimate", ...) {
  check_no_dots(...)
  values <- x[[match_choice(value, intersect(pair_values, names(x)))]]
  units <- intersect(details_of(x)$units, c(x$first, x$second))
  pairs <- matrix(NA_real_, length(units), length(units), dimnames = list(units, units))
  pairs[cbind(x$first, x$second)] <- values
  pairs[cbind(x$second, x$first)] <- values
  diag(pairs) <- if (value %in% c("p_value", "q_value")) NA else 0
  pairs
}

#' @rdname plot.pairwise_fst
#' @importFrom stats as.dist
#' @export
as.dist.pairwise_fst <- function(m, diag = FALSE, upper = FALSE) {
  structure(as.dist(as.matrix(m), diag, upper), call = NULL,
            method = pair_statistics[[pair_statistic(m)]])
}

#' @rdname plot.pairwise_fst
#' @export
summary.pairwise_fst <- function(object, ...) {
  values <- as.matrix(object, "estimate", ...)
  diag(values) <- NA
  means <- rowMeans(values, na.rm = TRUE)
  partner <- function(pick) {
    at <- vapply(seq_along(means), function(unit) pick(values[unit, ])[1], 0L)
    list(colnames(values)[at], values[cbind(seq_along(at), at)])
  }
  columns <- c(list(rownames(values), replace(means, is.nan(means), NA)),
               partner(which.min), partner(which.max))
  plain_table(rlang::set_names(columns, c("unit", "mean", "nearest", "least", "farthest", "most")))
}

#' @export
print.pairwise_fst <- function(x, digits = 3, ...) {
  start_print(..., digits = digits)
  details <- details_of(x)
  write_wrapped(sprintf(
    "%s for %s at the level %s, with %s%% intervals", pair_statistics[[pair_statistic(x)]],
    with_noun(nrow(x), "pair"), details$level, 100 * details$prob
  ))
  print_rows(with_p_values_as_text(x), if (nrow(x) > 21) 10 else 21, digits)
  write_wrapped(c(
    if (!is.null(x[["q_value"]])) {
      paste0(format_count(sum(x$q_value <= 0.05, na.rm = TRUE)), " of ", with_noun(nrow(x), "pair"),
             " can be told apart at a false discovery rate of 5%.")
    },
    if (anyNA(x$estimate)) {
      "NA: the pair shares no variable locus at which both have two independent gene copies."
    },
    if (details$inbreeding == "unknown") {
      "Dominant markers cannot inform inbreeding: f is taken as 0.5, and intervals span its prior."
    },
    "as.matrix() and as.dist() give the values by unit, and plot() a heat map."
  ))
  invisible(x)
}

with_p_values_as_text <- function(table) {
  table <- plain_table(table)
  for (column in intersect(c("p_value", "q_value"), names(table))) {
    p <- table[[column]]
    table[[column]] <- ifelse(!is.na(p) & p < 1e-4, "<0.0001", formatC(p, 4, format = "f"))
  }
  table
}
