# Results that are tables.

# A data frame with a class, and `details` for its methods.
new_result <- function(table, class, ...) {
  structure(table, class = c(class, "fstbayes_table", "data.frame"), format = 1L,
            details = list(...))
}

details_of <- function(result) {
  attr(result, "details", exact = TRUE)
}

# A selection of rows stays a result, and one of columns becomes a plain data frame.
#' @export
`[.fstbayes_table` <- function(x, ...) {
  selected <- NextMethod()
  if (!is.data.frame(selected)) {
    return(selected)
  }
  if (!identical(names(selected), names(x))) {
    return(plain_table(selected))
  }
  structure(selected, format = 1L, details = details_of(x))
}

#' @export
as.data.frame.fstbayes_table <- function(x, ...) {
  check_table_dots(...)
  plain_table(x)
}

#' @export
summary.fstbayes_table <- function(object, ...) {
  check_no_dots(...)
  plain_table(object)
}

print_rows <- function(table, most, digits = 3) {
  print(utils::head(plain_table(table), most), digits = digits, row.names = FALSE)
  if (nrow(table) > most) {
    cat("... and", format_count(nrow(table) - most), "more; as.data.frame() has them all.\n")
  }
}

check_has_rows <- function(result, call = caller_env()) {
  if (!nrow(result)) {
    abort_fstbayes("There is nothing to plot: {.arg x} has no rows.", call = call)
  }
}
