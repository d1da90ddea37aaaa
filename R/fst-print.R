#' @rdname summary.fstbayes_fst
#' @param digits The significant digits of the leading estimate. By default there are at least
#'   three, and as many as its SD calls for.
#' @export
print.fstbayes_fst <- function(x, prob = 0.95, digits = NULL, ...) {
  start_print(..., digits = digits)
  table <- summary(x, prob)
  hierarchy <- hierarchy_of(x)
  units <- paste0(colnames(hierarchy), " (", format_count(apply(hierarchy, 2, max)), ")")
  figures <- estimate_format(table[1, ], digits)
  write_wrapped(c(
    "Hierarchical F-statistics",
    paste0(with_noun(x$loci[["all"]], "locus"), "; levels: ", paste(units, collapse = " / ")),
    if (!x$converged) convergence_note(x, x$ess), x[["problems"]], "",
    headline(table, prob, figures), ""
  ))
  writeLines(estimate_lines(x, table, prob, figures))
  write_wrapped(c("", fit_caveats(x, table), computing_notes(x)))
  invisible(x)
}

headline <- function(table, prob, figures) {
  sprintf(
    "%s = %s (%g%% credible interval %s to %s).",
    if (table$variable[1] == "fst") "F_ST" else table$variable[1], figures(table$mean[1]),
    100 * prob, figures(table$lower[1]), figures(table$upper[1])
  )
}

# Decimals enough for three digits of an estimate and two of its SD.
estimate_format <- function(row, digits = NULL) {
  places <- -floor(log10(c(abs(row$mean), row$sd)))
  decimals <- if (is.null(digits)) max(places + c(2, 1)) else places[1] + digits - 1
  function(x) sprintf("%.*f", min(max(decimals, 0, na.rm = TRUE), 7), x)
}

# The field's names for a fit's F-statistics, named by variable. A middle level has none.
f_statistic_names <- function(levels) {
  by_level <- if (length(levels) > 1) {
    rlang::set_names(c("F_CT", rep("F", length(levels) - 2), "F_SC"), sprintf("fst[%s]", levels))
  }
  c(fst = "F_ST", by_level, fis = "F_IS")
}

# What the variables that lead a fit mean, named by variable.
variable_meanings <- function(fit) {
  levels <- names(fit$design$tier)
  among <- if (length(levels) > 1) {
    paste0("among ", levels, c("", paste(" within", levels[-length(levels)])))
  }
  statistics <- f_statistic_names(levels)
  statistics[] <- paste0(statistics, ", ", c("overall", among, "within populations"))
  parameters <- c(
    theta_II_star = "overall",
    if (length(among)) rlang::set_names(among, sprintf("theta[%s]", levels)),
    f = "inbreeding", gst = "Nei's G_ST of these samples"
  )
  c(statistics, parameters)
}

estimate_lines <- function(fit, table, prob, figures) {
  meanings <- variable_meanings(fit)
  table <- table[table$variable %in% names(meanings), ]
  column <- function(title, values) format(c(title, figures(values)), justify = "right")
  ends <- sprintf("%g%%", 100 * c(1 - prob, 1 + prob) / 2)
  lines <- trimws(which = "right", paste(
    format(c("", table$variable)), column("mean", table$mean), column(ends[1], table$lower),
    column(ends[2], table$upper), c("", meanings[table$variable]),
    sep = "  "
  ))
  headings <- c(
    fst = "F-statistics, to report and to compare with other software:",
    theta_II_star = sprintf('Parameters of the "%s" model:', fit$model)
  )[table$variable]
  lines <- c(lines[1], rbind(headings, lines[-1]))
  lines[!is.na(lines)]
}

# Below this many blocks, Student's interval is at least 15% wider than the normal one.
few_blocks <- 10

spread_units <- function(fit) {
  if (isTRUE(fit[["spread"]]$linked)) "blocks of loci" else "loci"
}

# What a reader of the estimates must know.
fit_caveats <- function(fit, table) {
  design <- fit$design
  spread <- fit[["spread"]]
  c(
    difference_note(fit, table),
    uninformed_notes(design$tier),
    switch(design$inbreeding,
      unknown = paste(
        "Dominant markers cannot inform inbreeding. The F-statistics take it as 0, and the model",
        "averages over its prior. State `inbreeding` if you know it."
      ),
      stated = if (design$f > 0) sprintf("The inbreeding coefficient is taken as %g.", design$f)
    ),
    if (isTRUE(spread$effective < few_blocks)) {
      sprintf(
        "The intervals are wide because the data have few independent %s: %s, worth %.1f %s.",
        spread_units(fit), format_count(spread$blocks), spread$effective, "equal ones"
      )
    }
  )
}

computing_notes <- function(fit) {
  c(
    if (!is.null(fit$widening)) {
      sprintf(
        "The spread over %s makes the interval of theta_II_star %.1f times the plain model's.",
        spread_units(fit), fit$widening$factors[["theta_II_star"]]
      )
    },
    if (fit$model == "dirichlet" && isTRUE(fit$loci["collapsed"] > 0)) {
      sprintf(
        "At %s of more than two alleles, the model counts the commonest against the rest.",
        with_noun(fit$loci[["collapsed"]], "locus")
      )
    },
    quadrature_note(fit),
    "summary() has every variable.",
    if (fit$converged) convergence_note(fit, fit$ess)
  )
}

difference_note <- function(fit, table) {
  rows <- table[match(c("fst", "theta_II_star"), table$variable), ]
  outside <- rows$mean < rev(rows$lower) | rows$mean > rev(rows$upper)
  if (!isTRUE(all(outside)) || fit$design$inbreeding == "unknown") {
    return(NULL)
  }
  paste("theta_II_star differs from F_ST because", if (fit$model != "dirichlet") {
    "this model counts one allele of each locus, and measures drift from a root of its own."
  } else if (rows$mean[1] < 0) {
    "a theta cannot be negative."
  } else if (has_polyploids(fit$counts) && fit$design$f == 0) {
    "the model takes a polyploid's gene copies as independent, unless `inbreeding` is stated."
  } else {
    paste(
      "the model takes all alleles and populations to have drifted alike, and gives rare alleles",
      "more weight. pp_check() shows where these data depart from it."
    )
  })
}

uninformed_notes <- function(tier) {
  groups <- split(names(tier), tier)
  unlist(Map(function(levels, tier) {
    thetas <- paste(sprintf("theta[%s]", levels), collapse = " and ")
    if (tier == "0") {
      sprintf("The data cannot inform %s: there is only one %s.", thetas, levels[length(levels)])
    } else if (length(levels) > 1) {
      sprintf(
        "The data cannot inform %s apart: every %s holds one %s. Their joint effect is in %s.",
        thetas, levels[1], levels[length(levels)], "fst and theta_II_star"
      )
    }
  }, groups, names(groups)), use.names = FALSE)
}
