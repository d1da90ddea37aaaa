#' Permutation tests of differentiation, with an AMOVA
#'
#' Tests each level of a hierarchy for differentiation, and gives the table of an analysis of
#' molecular variance.
#'
#' @section The tests:
#' Each test moves whole parts among the units of a level, within the level above: individuals among
#' the populations of their region, and populations among regions. Inbreeding and linkage therefore
#' do not upset the test of populations, and differences among populations do not pass for
#' differences among regions. The statistic is the sum of squares among the units, corrected so
#' that samples may differ in size and in missing data. Clones and families are not independent
#' individuals, so run [check_data()] first.
#'
#' A test can give no p-value below one over the number of ways to arrange its parts. Two regions of
#' three populations have ten, so they cannot differ at the 5% level, however many loci there are.
#' The column `smallest_p` and the printed result say so.
#'
#' The innermost level needs the individuals' genotypes. Without them its p-value is `NA`, and
#' [pairwise_fst()] offers tests that counts allow. Up to 10,000 individuals can be shuffled among
#' each other.
#'
#' @section The AMOVA:
#' Alleles are taken as equally distant, and the analysis is made locus by locus, so each `phi` is
#' the estimate of [weir_cockerham()]. For complete diploid or haploid genotypes the table is that
#' of `poppr::poppr.amova()`. With missing data poppr drops or fills in loci, while here each locus
#' uses the individuals that it has; the degrees of freedom are still those of the whole sample.
#' Polyploids and counts have no rows for individuals. For dominant markers the sums of squares are
#' those of the bands, and the variances are rescaled to the alleles under random mating.
#'
#' @param x An [allele_counts()] object, or anything that it takes.
#' @param strata A formula of the levels, outermost first, such as `~ region/population`.
#' @param permutations How many random arrangements each test compares the data with.
#' @inheritParams shared_arguments
#' @return A data frame of class `differentiation_test` with a row for each `level`: the parts that
#'   were `permuted`, the level's fixation index `phi`, the `p_value`, and the `smallest_p` that the
#'   test could give. `summary()` gives the AMOVA table, with `source`, `df`, `sum_squares`,
#'   `mean_square`, `variance`, `percent`, `phi` and `p_value`, and `plot()` draws its percentages.
#' @examples
#' tests <- test_differentiation(gtrunchier, ~ locality / patch, seed = 1)
#' tests
#' summary(tests)
#' @export
test_differentiation <- function(x, strata = NULL, permutations = 999, seed = NULL,
                                 threads = NULL) {
  call <- environment()
  check_number(permutations, 1, 1e7, whole = TRUE)
  control <- basic_control(seed, threads, call)
  check_in_memory(x, call)
  counts <- prepare_counts(x, strata)
  settings <- c(control[c("seed", "threads")], list(
    permutations = permutations,
    order = if (has_calls(counts)) natural_order(counts$individuals$individual)
  ))
  found <- await_survey(rs_test_differentiation, counts, settings, "Permuting", call, TRUE)
  levels <- names(counts$strata)
  rows <- seq_along(levels)
  table <- list(
    level = levels, permuted = c(levels[-1], "individual"), phi = found$phi[rows],
    p_value = found$p_value[rows],
    smallest_p = 1 / pmin(found$arrangements[rows], permutations + 1)
  )
  new_result(
    plain_table(table), "differentiation_test",
    amova = amova_table(counts, found), permutations = permutations,
    arrangements = rlang::set_names(found$arrangements[rows], levels)
  )
}

# `found` has an entry of `phi`, `among` and `total` for each level, for all levels together, and
# for individuals. Its `squares` are those of each level, within populations and within individuals.
amova_table <- function(counts, found) {
  levels <- names(counts$strata)
  depth <- length(levels)
  rows <- seq_len(depth)
  individuals <- sum(population_sizes(counts) %||% found$most_typed)
  copies <- individuals * if (all(is_dominant(counts))) 1 else counts$ploidy
  units <- unname(apply(hierarchy_of(counts), 2, max))
  within <- found$total[depth + 1] - found$among[depth + 1]
  source <- paste0("Among ", levels, c("", paste(" within", levels[-depth], recycle0 = TRUE)))
  if (!is.na(found$phi[depth + 2]) && !any(counts$calls$copies > 2)) {
    source <- c(source, paste("Among individuals within", levels[depth]), "Within individuals")
    units <- c(units, individuals, 2 * individuals)
    within <- within * c(found$phi[depth + 2], 1 - found$phi[depth + 2])
    squares <- c(found$squares[depth + 1] - found$squares[depth + 2], found$squares[depth + 2])
    phi <- c(found$phi[depth + 2], NA)
  } else {
    source <- c(source, paste("Within", levels[depth]))
    units <- c(units, if (is.null(counts$pool_size)) copies else NA)
    squares <- found$squares[depth + 1]
    phi <- NA
  }
  with_total <- function(values) c(values, sum(values))
  df <- with_total(diff(c(1, units)))
  squares <- with_total(c(found$squares[rows], squares))
  variance <- with_total(c(level_variances(found, depth), within))
  plain_table(list(
    source = c(source, "Total"), df = df, sum_squares = squares,
    mean_square = ifelse(df > 0, squares / df, NA), variance = variance,
    percent = 100 * variance / variance[length(variance)],
    phi = c(found$phi[rows], phi, found$phi[depth + 1]),
    p_value = c(found$p_value[rows], rep(NA, length(df) - depth))
  ))
}

# Where two levels coincide, the outer one gets the variance that they share.
level_variances <- function(found, depth) {
  variances <- found$among[seq_len(depth)]
  mixed <- which(is.na(found$phi[seq_len(depth)]) & found$squares[seq_len(depth)] > 1e-9)[1]
  replace(variances, mixed[!is.na(mixed)], found$among[depth + 1] - sum(variances))
}

#' @export
summary.differentiation_test <- function(object, ...) {
  check_no_dots(...)
  details_of(object)$amova
}

#' @export
print.differentiation_test <- function(x, digits = 4, ...) {
  start_print(..., digits = digits)
  details <- details_of(x)
  cat("Analysis of molecular variance\n")
  table <- details$amova[names(details$amova) != "mean_square"]
  shown <- lapply(table, function(column) {
    ifelse(is.na(column), "", format(column, digits = min(digits, 3), scientific = FALSE))
  })
  shown$percent <- formatC(table$percent, 1, format = "f")
  shown$phi <- ifelse(is.na(table$phi), "", formatC(table$phi, digits, format = "f"))
  headings <- c("df", "SS", "variance", "%", "phi", "p")
  print(matrix(unlist(shown[-1]), nrow(table), dimnames = list(table$source, headings)),
        quote = FALSE, right = TRUE)
  write_wrapped(c(
    paste0(
      "The total's phi is the overall F_ST.",
      if (!all(is.na(details$arrangements))) {
        paste0(" Each test has ", with_noun(details$permutations, "permutation"), ".")
      }
    ),
    unlist(Map(describe_test, x$level, x$permuted, details$arrangements[x$level]))
  ))
  invisible(x)
}

describe_test <- function(level, permuted, arrangements) {
  moved <- paste0("The test of ", level, " moves each ", permuted, " as a whole")
  if (is.na(arrangements)) {
    paste0("The test of ", level, " needs the individuals' genotypes, which these data lack. ",
           "pairwise_fst() has tests that counts allow.")
  } else if (arrangements == 1) {
    paste0(moved, ", and there are too few for any test.")
  } else if (arrangements <= 20) {
    paste0(moved, ". There are too few to reach significance: they can be arranged in ",
           arrangements, " ways, so p is at least ", format(1 / arrangements, digits = 2), ".")
  } else {
    paste0(moved, ".")
  }
}

#' @export
plot.differentiation_test <- function(x, ...) {
  check_no_dots(...)
  table <- utils::head(details_of(x)$amova, -1)
  table$source <- factor(table$source, rev(table$source))
  table$label <- paste0(
    formatC(table$percent, 1, format = "f"), "%",
    ifelse(is.na(table$p_value), "", paste("\np =", formatC(table$p_value, 2, format = "fg")))
  )
  ggplot2::ggplot(table, ggplot2::aes(.data$percent, .data$source)) +
    ggplot2::geom_col(fill = plot_colours[["blue"]], width = 0.6) +
    ggplot2::geom_text(ggplot2::aes(pmax(.data$percent, 0) + 1, label = .data$label), hjust = 0) +
    ggplot2::scale_x_continuous(expand = ggplot2::expansion(c(0.02, 0.4))) +
    ggplot2::labs(x = "Share of the molecular variance (%)", y = NULL) +
    theme_fstbayes()
}
