#' @section A study in five calls:
#' [read_alleles()], [check_data()], [filter_data()], [fit_fst()] and [write_report()] take a file
#' to the tables, figures and methods of a paper. `vignette("fstbayes")` goes through them.
#'
#' @section By task:
#' * **The usual tables:** [population_diversity()], [test_differentiation()], [pairwise_fst()],
#'   [weir_cockerham()] and [window_fst()].
#' * **More from a fit:** [population_fst()], [pp_check()], [compare_strata()] and [gene_flow()].
#' * **Selected loci:** [locus_fst()] and [locus_association()].
#' * **Which samples are one population:** [fit_partition()].
#' * **Migration:** [isolation_by_distance()] and [fit_migration()].
#' * **What a demography should produce:** [island_model()] or [migration_model()], and then
#'   [stationary_moments()] or [simulate()][simulate.process_model].
#' * **Other ways in and out:** [allele_counts()], [allele_files()] and [write_alleles()].
#'
#' @section What all functions share:
#' Where the first argument is `x`, it takes data or a fit of them. `strata` is a formula of the
#' levels, outermost first. `prob` sets the intervals, `blocks` states which loci are linked,
#' `max_draws` caps a simulation, and `seed` makes it repeatable. An argument that cannot be used is
#' never ignored in silence.
#'
#' A result has `print()`, `summary()`, `plot()` and `as.data.frame()`, and its estimates come from
#' [coef() and confint()][estimates]. Printed figures always have a decimal point, whatever
#' `options(OutDec)` is.
#'
#' `options(fstbayes.threads = n)` limits the threads of every function. Errors have the class
#' `fstbayes_error`, and warnings `fstbayes_warning`.
#' @keywords internal
#' @useDynLib fstbayes, .registration = TRUE
#' @importFrom rlang %||% .data caller_arg caller_env
"_PACKAGE"

# Lets data.table's syntax work inside the package.
.datatable.aware <- TRUE # nolint: object_name_linter.
