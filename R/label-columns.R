# Columns of labels in a table or a map: their headings, their names and how they nest.

named_columns <- function(columns) {
  stats::setNames(columns$values, as.character(columns$names))
}

# Like match(). A name without an exact match may differ in what spreadsheets and typists change,
# letter case and leading zeros, so long as that confuses no two names on either side.
match_names <- function(names, table) {
  rows <- match(names, table, incomparables = NA)
  loosely <- function(text) {
    distinct <- unique(text)
    plain <- sub("^0+(?=[0-9]+$)", "", tolower(distinct), perl = TRUE)
    replace(plain, plain %in% plain[duplicated(plain)], NA)[match(text, distinct)]
  }
  if (anyNA(rows)) {
    rows[is.na(rows)] <- match(loosely(names), loosely(table), incomparables = NA)[is.na(rows)]
  }
  rows
}

count_units <- function(labels) {
  length(unique(labels[!is.na(labels)]))
}

# Whether each unit of `inner` lies in one unit of `outer`.
nests_in <- function(inner, outer) {
  known <- !is.na(inner) & !is.na(outer)
  all(outer[known] == outer[known][match(inner[known], inner[known])])
}

# What each heading stands for: "population", "level", "individual", "note", "size", "unnamed" or
# "other".
heading_kinds <- function(headings) {
  from_rust(rs_heading_kinds(as_utf8(as.character(headings))))
}

is_heading <- function(headings, kinds) {
  heading_kinds(headings) %in% kinds
}

is_level_heading <- function(headings) {
  is_heading(headings, c("population", "level"))
}

# Whether a column holds numbers with fractions, such as coordinates.
is_measure <- function(labels) {
  numbers <- as_numbers(labels)
  !any(is.nan(numbers)) && any(numbers != round(numbers), na.rm = TRUE)
}
