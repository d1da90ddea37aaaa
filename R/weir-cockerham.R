#' Weir and Cockerham's F-statistics
#'
#' The moment estimates of differentiation at each level of a hierarchy, and of inbreeding, with
#' intervals from the spread over loci. They are the figures of FSTAT and
#' `hierfstat::varcomp.glob()`, and the centres of the F-statistics of [fit_fst()].
#'
#' @details
#' A nested analysis of variance splits the variance of each allele's presence into a component
#' \eqn{\sigma^2_l} for each level, \eqn{\sigma^2_I} among individuals and \eqn{\sigma^2_G} within
#' them. With the components summed over alleles and loci,
#' \deqn{\theta_l = \frac{\sigma^2_l}{\sum_{j \ge l} \sigma^2_j + \sigma^2_I + \sigma^2_G}, \qquad
#'   f = \frac{\sigma^2_I}{\sigma^2_I + \sigma^2_G}.}{theta_l = s_l / (s_l + the components below
#'   it), f = s_I / (s_I + s_G).}
#' `theta_II_star` has all the levels' components in its numerator: it is the overall
#' \eqn{F_{ST}}{F_ST}. Estimates near zero may be negative.
#'
#' A locus counts only towards the statistics that it can inform. So the figures differ from
#' hierfstat's where some loci were typed in one region only. A statistic that no locus informs
#' is `NA`: that of a level with one unit, or those of two levels that coincide.
#'
#' * **Genotypes** of any ploidy give `f`, which is \eqn{F_{IS}}{F_IS}: the correlation of two gene
#'   copies of an individual. Haploids and half-calls count as single copies.
#' * **Counts alone** get the haploid analysis, with the gene copies of an individual correlated
#'   by `inbreeding`.
#' * **Pooled reads** get the expected mean squares of Hivert et al. (2018).
#' * **Dominant markers** have no unbiased estimator. Their phenotypes are analysed, and the
#'   variance within populations is rescaled so that the result approximates the \eqn{\theta} of
#'   the alleles, given `inbreeding`. With `inbreeding = 1` it is the \eqn{\Phi_{PT}}{Phi_PT} of
#'   an AMOVA.
#'
#' The intervals are those of [fit_fst()]. They follow the spread over independent blocks of loci,
#' and are wide where there are few.
#'
#' @param x An [allele_counts()] object, or anything that it takes.
#' @param strata A formula of the levels, outermost first, such as `~ region/population`.
#' @param inbreeding The inbreeding coefficient to assume, from 0 to 1, for counts without
#'   genotypes and for dominant markers. The default is 0.
#' @param blocks The block of each locus, as a vector named by locus, to replace the default
#'   blocks.
#' @param replicates How many draws to take the intervals from; 0 for no intervals.
#' @inheritParams shared_arguments
#' @return A data frame with the columns `variable`, `estimate`, `lower` and `upper`. The
#'   variables are `theta[<level>]`, `theta_II_star` and, with genotypes, `f`. They estimate
#'   what `fit_fst()` calls `fst[<level>]`, `fst` and `fis`, and not its model's parameters of the
#'   same names. It has `print()`, `summary()`, `plot()` and `as.data.frame()` methods.
#' @references
#' Weir BS, Cockerham CC (1984) Estimating F-statistics for the analysis of population structure.
#' *Evolution* 38: 1358-1370.
#'
#' Hivert V, Leblois R, Petit EJ, Gautier M, Vitalis R (2018) Measuring genetic differentiation
#' from Pool-seq data. *Genetics* 210: 315-330.
#' @examples
#' estimates <- weir_cockerham(hgdp, ~ region / population, seed = 1)
#' estimates
#' plot(estimates)
#' @export
weir_cockerham <- function(x, strata = NULL, inbreeding = NULL, blocks = NULL, replicates = 2000,
                           prob = 0.95, seed = NULL, threads = NULL) {
  call <- environment()
  check_number(replicates, 0, 1e6, whole = TRUE)
  check_prob(prob)
  control <- basic_control(seed, threads, call)
  counts <- prepare_counts(x, strata)
  if (!is.null(inbreeding)) {
    check_number(inbreeding, 0, 1)
    if (!any(is_dominant(counts)) && (!is.null(counts$genotypes) || counts$ploidy %in% 1)) {
      abort_fstbayes("{.arg inbreeding} does not apply to haploids, or to known genotypes.")
    }
  }
  settings <- list(
    hierarchy = hierarchy_of(counts), linkage = linkage_of(counts, blocks, call),
    inbreeding = inbreeding %||% 0, replicates = replicates,
    polyploid = is.null(inbreeding) && has_polyploids(counts)
  )
  job <- rs_weir_cockerham(counts, c(settings, control[c("seed", "threads")]))
  found <- await_job(job, "Moment estimates", call)
  genotyped <- settings$polyploid || !is.null(counts$genotypes)
  table <- moment_estimates(found$estimates, names(counts$strata), genotyped)
  limits <- vapply(seq_len(nrow(table)), function(row) {
    if (is.na(table$estimate[row])) c(NA, NA) else interval_of(found$draws[, row], prob)
  }, numeric(2))
  new_result(
    plain_table(c(table, list(lower = limits[1, ], upper = limits[2, ]))), "weir_cockerham",
    levels = names(counts$strata),
    bootstrap = if (replicates) list(prob = prob, blocks = found$blocks, of_loci = !found$linked)
  )
}

# The core's estimates of each level, of all together and of inbreeding, by name.
moment_estimates <- function(estimates, levels, genotyped) {
  variables <- c(paste0("theta[", levels, "]"), "theta_II_star", if (genotyped) "f")
  estimates <- replace(estimates, is.nan(estimates), NA)
  plain_table(list(variable = variables, estimate = estimates[seq_along(variables)]))
}

#' @export
print.weir_cockerham <- function(x, digits = 4, ...) {
  start_print(..., digits = digits)
  cat("Weir and Cockerham's moment estimates\n")
  # A result that 0.1.0 saved has its levels only in the variables' names.
  levels <- sub("^theta\\[(.*)\\]$", "\\1", grep("^theta\\[", x$variable, value = TRUE))
  known <- f_statistic_names(details_of(x)[["levels"]] %||% levels)
  statistic <- known[match(x$variable, as_theta(names(known)))]
  table <- c(list(statistic = replace(statistic, is.na(statistic), "F_ST")), as.data.frame(x))
  print(plain_table(table), digits = digits, row.names = FALSE)
  bootstrap <- details_of(x)$bootstrap
  notes <- c(
    if (length(bootstrap) && !all(is.na(x[["lower"]]))) {
      paste0(
        100 * bootstrap$prob, "% intervals from the spread over ",
        if (!bootstrap$of_loci) paste(with_noun(bootstrap$blocks, "block"), "of "), "loci."
      )
    },
    if (anyNA(x[["estimate"]])) {
      paste0("The data cannot inform ", toString(x[["variable"]][is.na(x$estimate)]), ".")
    }
  )
  if (length(notes)) write_wrapped(paste(notes, collapse = " "))
  invisible(x)
}

#' @export
plot.weir_cockerham <- function(x, ...) {
  check_no_dots(...)
  check_has_rows(x)
  prob <- details_of(x)$bootstrap$prob
  x <- as.data.frame(x)
  x$variable <- factor(x$variable, x$variable)
  colour <- plot_colours[["blue"]]
  ggplot2::ggplot(x, ggplot2::aes(.data$estimate, .data$variable)) +
    ggplot2::geom_vline(xintercept = 0, colour = plot_colours[["grey"]]) +
    ggplot2::geom_linerange(
      ggplot2::aes(xmin = .data$lower, xmax = .data$upper),
      colour = colour, na.rm = TRUE
    ) +
    ggplot2::geom_point(colour = colour, size = 2, na.rm = TRUE) +
    ggplot2::labs(x = paste0(
      "Weir and Cockerham's estimate", sprintf(" and %s%% interval", 100 * prob)
    )) +
    theme_fstbayes() +
    scale_y_variables()
}
