#' Write a study's report
#'
#' Runs the analyses that a paper on population structure usually has, and writes them as one HTML
#' file that needs no other. It has the audit of the data, their checks, diversity, the F-statistics
#' and their tests, pairs, groups and outlier loci. Where the populations have coordinates it also
#' has isolation by distance and migration.
#'
#' The methods paragraph states the filters and the analyses that were run, with references and the
#' seed. A part that does not apply to the data is left out, and the page says why. The analyses'
#' warnings are in the page too.
#'
#' Each table can be saved from the page as a CSV file, with all its columns and up to 100,000 rows.
#' There, text is quoted, and gets an apostrophe in front if it begins as a spreadsheet's formula
#' does.
#'
#' Every part keeps the fit's strata, and its `inbreeding` and `blocks` where it can take them.
#' Migration is fitted without the loci that the part `"outliers"` finds. For other settings, call
#' the part's own function.
#'
#' @param fit A result of [fit_fst()].
#' @param file The path to write. A file there is replaced.
#' @param title The page's title.
#' @param coordinates A data frame of `population`, `longitude` and `latitude`. The default is those
#'   of the population map, if it had any.
#' @param parts The parts to run, by default all: `"checks"`, `"diversity"`, `"tests"`, `"pairs"`,
#'   `"groups"`, `"outliers"`, `"distance"` and `"migration"`. The audit and the F-statistics are
#'   always there.
#' @param seed A whole number. The default is the fit's.
#' @inheritParams shared_arguments
#' @return `file`, invisibly.
#' @examplesIf rlang::is_installed(c("htmltools", "knitr"))
#' fit <- fit_fst(gtrunchier, ~ locality / patch, ess = 100, seed = 1)
#' file <- write_report(fit, tempfile(fileext = ".html"), "Pond snails", parts = "diversity")
#' # browseURL(file)
#' unlink(file)
#' @export
write_report <- function(fit, file, title = "Population structure", coordinates = NULL,
                         parts = NULL, seed = NULL, threads = NULL) {
  call <- environment()
  rlang::check_installed(c("htmltools", "knitr"), "to write a report.")
  check_class(fit, "fstbayes_fst", "fit_fst")
  check_report_file(if (!missing(file)) file, call)
  if (!rlang::is_string(title)) {
    abort_argument(title, "a single text", "title", call)
  }
  always <- c("data", "statistics")
  optional <- setdiff(names(report_parts), always)
  chosen <- vapply(parts %||% optional, match_choice, "", names(report_parts), "parts", call)
  study <- c(
    list(fit = fit, coordinates = coordinates, blocks = fit[["blocks"]]),
    basic_control(seed %||% fit$seed, threads, call)
  )
  if (!is.null(coordinates)) {
    if (!any(c("distance", "migration") %in% chosen)) {
      abort_fstbayes('{.arg coordinates} serves only the parts "distance" and "migration".')
    }
    population_places(counts_of_study(study), coordinates, TRUE, call)
  }
  rlang::local_options(OutDec = ".", width = 100, cli.condition_width = Inf)
  made <- list()
  for (name in intersect(names(report_parts), c(always, chosen))) {
    study$outliers <- made$outliers$outliers
    made[[name]] <- run_part(report_parts[[name]], study)
  }
  methods <- c(unlist(lapply(made, `[[`, "methods")), software_methods(study$seed))
  made$methods <- list(title = "Methods", items = list(
    text_item(methods), list_item(cited_sources(methods))
  ))
  write_page(file, title, made)
  invisible(file)
}

check_report_file <- function(file, call) {
  if (!rlang::is_string(file) || !nzchar(file) || dir.exists(file)) {
    abort_argument(file, "the path of a file", "file", call)
  }
  if (file.access(if (file.exists(file)) file else dirname(file), 2) != 0) {
    abort_fstbayes("{.file {file}} cannot be written: its folder is missing, or it is protected.",
                   "file", call)
  }
}

# A part's contents and warnings, or the `reason` that it is left out. A computation that fails
# does not cost the other parts.
run_part <- function(part, study) {
  warnings <- character()
  keep <- function(warning) {
    warnings <<- union(warnings, plain_message(warning))
    invokeRestart("muffleWarning")
  }
  leave_out <- function(error) list(reason = plain_message(error))
  fail <- function(error) {
    warn_fstbayes(c("{.val {part$title}} is left out of the report.", x = "{plain_message(error)}"),
                  "report")
    leave_out(error)
  }
  made <- tryCatch(
    withCallingHandlers(part$make(study), fstbayes_warning = keep),
    fstbayes_error_input = leave_out, fstbayes_error_limit = leave_out,
    fstbayes_error_numerical = fail
  )
  c(list(title = part$title, warnings = warnings), made)
}

# A condition's sentences without their bullets, which cli draws in one of two ways.
plain_message <- function(condition) {
  text <- cli::ansi_strip(rlang::cnd_message(condition))
  trimws(gsub("\\s+", " ", gsub("\n[xi!\u2716\u2139] ", " ", text)))
}
