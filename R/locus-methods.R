#' Results for each locus
#'
#' `plot()` draws each locus's \eqn{F_{ST}}{F_ST} against its heterozygosity, or its q-value along
#' the genome, and names the strongest outliers. `summary()` gives the outliers, strongest first.
#'
#' @param x,object A result of [locus_fst()].
#' @param type `"heterozygosity"`, or `"genome"`, which needs the columns `position` and perhaps
#'   `chromosome`. If the data had none, add them to `x`.
#' @param fdr Loci with a q-value below this are called outliers.
#' @param digits The significant digits to print.
#' @param ... Not used.
#' @return A ggplot, or a data frame.
#' @examples
#' loci <- locus_fst(gtrunchier, ~ locality / patch, ess = 100, seed = 1)
#' plot(loci)
#' summary(loci, fdr = 0.2)
#' @export
plot.locus_fst <- function(x, type = c("heterozygosity", "genome"), fdr = 0.1, ...) {
  check_no_dots(...)
  type <- match_choice(type, c("heterozygosity", "genome"))
  check_number(fdr, 0, 1)
  table <- called_loci(x, outlier_calls(x), fdr)
  plot <- if (type == "genome") plot_along_genome(table, fdr) else plot_by_heterozygosity(table, x)
  add_loci(plot, fdr)
}

outlier_calls <- function(table) {
  replace(table$direction, table[["artefact"]], "likely artefact")
}

#' @rdname plot.locus_fst
#' @export
summary.locus_fst <- function(object, fdr = 0.1, ...) {
  check_no_dots(...)
  check_number(fdr, 0, 1)
  called <- take_rows(object, which(object$q_value < fdr))
  take_rows(called, strongest_first(called))
}

#' @rdname plot.locus_fst
#' @export
print.locus_fst <- function(x, fdr = 0.1, ..., digits = 3) {
  start_print(..., digits = digits)
  outliers <- summary(x, fdr)
  details <- details_of(x)
  write_wrapped(sprintf(
    "F_ST of %s, with %s%% intervals. Outliers at q < %s: %s high and %s low.",
    with_noun(nrow(x), "locus"), 100 * details$prob, fdr,
    format_count(sum(outliers$direction == "high")), format_count(sum(outliers$direction == "low"))
  ))
  if (any(x$q_value < 0.5)) {
    print_strongest(x, c("locus", "mean", "lower", "upper", "probability", "direction"), digits)
  } else {
    write_wrapped(paste("No locus stands out, and vignette(\"questions\") says why that is common.",
                        "as.data.frame() has each locus's estimates."))
  }
  named <- utils::head(which(!is.na(outliers[["populations"]])), 3)
  artefacts <- outliers$locus[outliers[["artefact"]]]
  write_wrapped(c(
    sprintf("%s stands out in %s.", outliers$locus[named],
            vapply(strsplit(as.character(outliers$populations[named]), ", "), some_names, "")),
    if (length(artefacts)) {
      sprintf("Low, with too many heterozygotes, and so likely artefacts such as paralogs: %s.",
              some_names(artefacts))
    },
    doubtful_calls(outliers),
    paste0("Neutral loci: ", toString(sprintf(
      "theta[%s] is about %s", details$levels$level,
      format_figure(round(details$levels$theta, 4), 2)
    )), "."),
    if (anyNA(x$mean)) paste("Loci of one allele, without estimates:", sum(is.na(x$mean)))
  ))
  invisible(x)
}

print_strongest <- function(result, columns, digits) {
  table <- take_rows(plain_table(result)[c(columns, "q_value")], strongest_first(result))
  shown <- seq_len(min(nrow(table), 10))
  table$probability <- replace(character(nrow(table)), shown,
                               sprintf("%.3f", table$probability[shown]))
  table$q_value <- replace(table$probability, shown, formatC(table$q_value[shown], 2, format = "g"))
  print_rows(table, 10, digits)
}

doubtful_calls <- function(called) {
  doubtful <- sum(called$probability < 0.5)
  if (doubtful) {
    paste("A q-value describes a list of loci. Of this list,", format_count(doubtful),
          "taken alone would more likely be false: see `probability`.")
  }
}

#' Associations of loci with covariates
#'
#' `plot()` draws one allele's frequency against a covariate, or each covariate's q-values along the
#' genome. `summary()` gives the associations, strongest first.
#'
#' @param x,object A result of [locus_association()].
#' @param type `"locus"`, or `"genome"`, which needs the columns `position` and perhaps
#'   `chromosome`. If the data had none, add them to `x`.
#' @param locus,covariate Names of the loci and covariates to choose from; by default all.
#'   `"locus"` draws the strongest association among them.
#' @param fdr Associations with a q-value below this are called.
#' @param digits The significant digits to print.
#' @param ... Not used.
#' @return A ggplot, or a data frame.
#' @examples
#' some <- hgdp[hgdp$locus %in% hgdp_loci$locus[1:40], ]
#' sites <- data.frame(population = hgdp_populations$population, rainfall = sin(1:52))
#' found <- locus_association(some, sites, ~ region / population, ess = 100, seed = 1)
#' summary(found)
#' plot(found, locus = found$locus[1], covariate = "rainfall")
#' @export
plot.locus_association <- function(x, type = c("locus", "genome"), locus = NULL, covariate = NULL,
                                   fdr = 0.1, ...) {
  check_no_dots(...)
  type <- match_choice(type, c("locus", "genome"))
  check_number(fdr, 0, 1)
  chosen <- x[is_chosen(x$locus, locus) & is_chosen(x$covariate, covariate), ]
  table <- called_loci(chosen, "associated", fdr)
  if (type == "locus") {
    return(plot_association(table[nrow(table), ], details_of(x)))
  }
  table$covariate <- factor(table$covariate, unique(chosen$covariate))
  plot <- plot_along_genome(table, fdr)
  add_loci(plot, fdr, droplevels(plot$data$covariate)) + ggplot2::facet_wrap("covariate", ncol = 1)
}

is_chosen <- function(names, chosen, arg = caller_arg(chosen), call = caller_env()) {
  unknown <- setdiff(as_labels(chosen), names)
  if (length(unknown)) {
    abort_fstbayes("The result has no {arg} {list_names(unknown)}.", call = call)
  }
  is.null(chosen) | names %in% as_labels(chosen)
}

plot_association <- function(row, details) {
  counts <- details$counts
  alleles <- which(locus_of_alleles(counts) == match(row$locus, counts$loci$locus))
  copies <- rowSums(counts$counts[, alleles])
  column <- details$covariates$column[match(row$covariate, details$covariates$covariate)]
  table <- data.frame(
    name = population_names(counts), value = details$values[[column]], copies,
    y = counts$counts[, alleles[match(row$allele, counts$alleles[alleles])]] / copies
  )
  plot_against_covariate(table[copies > 0, ], row$estimate) +
    ggplot2::labs(
      x = column, y = paste("Frequency of allele", shorten_labels(row$allele)), title = row$locus,
      subtitle = sprintf("Effect of %s: %.2f (%.2f to %.2f), q = %.2g", row$covariate,
                         row$estimate, row$lower, row$upper, row$q_value)
    )
}

#' @rdname plot.locus_association
#' @export
summary.locus_association <- function(object, fdr = 0.1, ...) {
  summary.locus_fst(object, fdr, ...)
}

#' @rdname plot.locus_association
#' @export
print.locus_association <- function(x, fdr = 0.1, ..., digits = 3) {
  start_print(..., digits = digits)
  called <- summary(x, fdr)
  terms <- details_of(x)$covariates
  terms <- terms[terms$covariate %in% x$covariate, ]
  calls <- tabulate(match(called$covariate, terms$covariate), nrow(terms))
  write_wrapped(c(
    sprintf("Association of %s with %s, with %s%% intervals.",
            with_noun(length(unique(x$locus)), "locus"), with_noun(nrow(terms), "covariate"),
            100 * details_of(x)$prob),
    sprintf("Loci at q < %s: %s.", fdr,
            toString(paste(format_count(calls), "for", terms$covariate)))
  ))
  print_strongest(x, c("locus", "covariate", "allele", "estimate", "lower", "upper", "probability"),
                  digits)
  unit <- ifelse(is.na(terms$category), "one SD of a numeric covariate",
                 paste(terms$column, "being", terms$category))
  write_wrapped(c(
    sprintf("An estimate is the change in the allele's log odds for %s.",
            paste(unique(unit), collapse = ", or for ")),
    sprintf("%s cannot be told from the neutral structure, which takes %.0f%% of its information.",
            terms$covariate, 100 * terms$confounding)[terms$confounded],
    doubtful_calls(called)
  ))
  invisible(x)
}
