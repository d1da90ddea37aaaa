#' Arguments that several functions share
#'
#' @param seed A whole number. One seed gives one result, whatever the number of threads or the
#'   order of the rows. The default is drawn from R's generator, so [set.seed()] works.
#' @param threads How many threads to use. The default is the option `fstbayes.threads`, or else
#'   the cores that the process may use, as its affinity, its container and Slurm set them.
#' @param prob The probability that each equal-tailed interval holds.
#' @name shared_arguments
#' @keywords internal
NULL

describe_value <- function(x) {
  if (is.atomic(x) && length(x) == 1) {
    cli::format_inline("{.val {x}}")
  } else {
    cli::format_inline("{.obj_type_friendly {x}}")
  }
}

abort_argument <- function(x, wanted, arg, call) {
  abort_fstbayes("{.arg {arg}} must be {wanted}, not {describe_value(x)}.", call = call)
}

is_number <- function(x) {
  is.numeric(x) && length(x) == 1 && is.finite(x)
}

check_number <- function(x, min = -Inf, max = Inf, whole = FALSE,
                         arg = caller_arg(x), call = caller_env()) {
  if (!is_number(x) || x < min || x > max || (whole && x != round(x))) {
    range <- if (is.finite(max)) {
      paste("from", format_count(min), "to", format_count(max))
    } else if (is.finite(min)) {
      paste("of at least", format_count(min))
    }
    wanted <- paste(c(if (whole) "a whole number" else "a number", range), collapse = " ")
    abort_argument(x, wanted, arg, call)
  }
  invisible(x)
}

check_prob <- function(prob, call = caller_env(), arg = "prob") {
  if (!is_number(prob) || prob <= 0 || prob >= 1) {
    abort_argument(prob, "a number between 0 and 1", arg, call)
  }
  invisible(prob)
}

check_flag <- function(x, arg = caller_arg(x), call = caller_env()) {
  if (!rlang::is_bool(x)) {
    abort_argument(x, "TRUE or FALSE", arg, call)
  }
  invisible(x)
}

# `maker` names the function that returns such objects.
check_class <- function(x, class, maker, arg = caller_arg(x), call = caller_env()) {
  if (!inherits(x, class)) {
    abort_argument(x, paste0("a result of `", maker, "()`"), arg, call)
  }
  invisible(x)
}

# The chosen one of `choices`; the first where `x` is still the whole default vector.
match_choice <- function(x, choices, arg = caller_arg(x), call = caller_env()) {
  if (identical(x, choices)) {
    return(choices[1])
  }
  if (!rlang::is_string(x) || !x %in% choices) {
    abort_argument(x, cli::format_inline("{.or {.val {choices}}}"), arg, call)
  }
  x
}

# No argument is silently ignored.
check_no_dots <- function(..., call = caller_env()) {
  if (...length()) {
    given <- rlang::names2(rlang::enquos(...))
    given[!nzchar(given)] <- "(unnamed)"
    abort_fstbayes("Unknown argument{?s}: {.arg {given}}.", call = call)
  }
}

# The first line of every print method. Figures are written with a decimal point whatever `OutDec`
# is, since the comma marks thousands. `show()` passes `useS4`.
start_print <- function(..., digits = NULL, useS4 = NULL, call = caller_env()) { # nolint
  check_no_dots(..., call = call)
  if (!is.null(digits) && !rlang::env_has(call, "digits")) {
    check_no_dots(digits = digits, call = call) # It came among the method's dots.
  }
  check_number(digits %||% 3, 1, 15, whole = TRUE, arg = "digits", call = call)
  rlang::local_options(OutDec = ".", .frame = call)
}

# For `as.data.frame()` methods, to which `data.frame()` and other packages pass these arguments.
check_table_dots <- function(..., optional, stringsAsFactors, call = caller_env()) { # nolint
  check_no_dots(..., call = call)
}

note_unused_seed <- function(seed) {
  if (!is.null(seed)) {
    cli::cli_inform("{.arg seed} is not needed here, since nothing is drawn at random.",
                    class = "fstbayes_message_unused")
  }
}

resolve_seed <- function(seed, call = caller_env()) {
  largest <- .Machine$integer.max
  check_number(seed %||% sample.int(largest, 1), -largest, largest, TRUE, "seed", call)
}

resolve_threads <- function(threads, call = caller_env()) {
  threads <- threads %||% getOption("fstbayes.threads") %||% available_cores()
  check_number(threads, 1, 1024, whole = TRUE, call = call)
  limited <- !tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_")) %in% c("", "false")
  if (limited) min(threads, 2) else threads
}

# What the process's affinity, its control group, Slurm and R CMD check allow.
available_cores <- function() {
  granted <- strtoi(Sys.getenv(c("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE")), 10L)
  checking <- nzchar(Sys.getenv("_R_CHECK_PACKAGE_NAME_"))
  min(rs_available_cores(), granted[which(granted > 0)], if (checking) 2, 1024)
}
